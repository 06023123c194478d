//! The parameters of an outgoing message, encoded once.

use alloc::vec::Vec;

use serde::Serialize;
use serde::ser::Error as _;

use super::scan;

/// A JSON object on one line, with its `_meta` kept apart so that the session can add to it.
#[derive(Clone, Debug)]
pub(crate) struct Params {
    /// The whole object, less `_meta`.
    object: Vec<u8>,
    /// Keys as written, with their values.
    meta: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Params {
    pub(crate) fn encode(params: &impl Serialize) -> serde_json::Result<Self> {
        let mut params = Self { object: one_line(serde_json::to_vec(params)?), meta: Vec::new() };
        if params.object == b"null" {
            params.object = b"{}".into();
        } else if !params.object.starts_with(b"{") {
            return Err(serde_json::Error::custom("they must be a JSON object"));
        }
        if memchr::memmem::find(&params.object, b"\"_meta\"").is_some() {
            params.lift_meta();
        }
        Ok(params)
    }

    /// Parameters that the session writes itself.
    pub(crate) fn from_object(object: Object) -> Self {
        Self { object: object.finish(), meta: Vec::new() }
    }

    pub(crate) fn set_meta(&mut self, key: &str, value: &impl Serialize) -> serde_json::Result<()> {
        let quoted = serde_json::to_vec(key)?;
        self.meta.retain(|(known, _)| !scan::key_is(known, key));
        self.meta.push((quoted[1..quoted.len() - 1].into(), one_line(serde_json::to_vec(value)?)));
        Ok(())
    }

    pub(crate) fn as_object(&self) -> &[u8] {
        &self.object
    }

    pub(crate) fn meta(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.meta.iter().map(|(key, value)| (&key[..], &value[..]))
    }

    pub(crate) fn len(&self) -> usize {
        self.object.len() + self.meta().map(|(key, value)| key.len() + value.len()).sum::<usize>()
    }

    fn lift_meta(&mut self) {
        let mut rest = Object::new();
        scan::members(&self.object, |key, value| {
            if key == b"_meta" {
                scan::members(value, |key, value| self.meta.push((key.into(), value.into())));
            } else {
                rest.raw(key, value);
            }
        });
        self.object = rest.finish();
    }
}

/// In valid JSON a line break is only ever white space. Raw values keep theirs, and on stdio one
/// would end the message.
pub(crate) fn one_line(mut json: Vec<u8>) -> Vec<u8> {
    let mut from = 0;
    while let Some(found) = memchr::memchr2(b'\n', b'\r', &json[from..]) {
        from += found;
        json[from] = b' ';
    }
    json
}

/// Writes a JSON object from parts that are JSON already.
#[derive(Clone, Debug)]
pub(crate) struct Object(Vec<u8>);

impl Object {
    pub(crate) fn new() -> Self {
        Self::within(Vec::new())
    }

    /// Begins an object at the end of `text`.
    pub(crate) fn within(mut text: Vec<u8>) -> Self {
        text.push(b'{');
        Self(text)
    }

    /// Adds a member. `key` is as it is written between the quotes.
    pub(crate) fn raw(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> &mut Self {
        self.separate();
        for part in [b"\"", key.as_ref(), b"\":", value.as_ref()] {
            self.0.extend_from_slice(part);
        }
        self
    }

    pub(crate) fn string(&mut self, key: &str, value: &str) -> &mut Self {
        if value.bytes().any(|b| b < b' ' || b == b'"' || b == b'\\') {
            return self.raw(key, serde_json::to_vec(value).unwrap_or_default());
        }
        self.raw(key, "\"").0.extend_from_slice(value.as_bytes());
        self.0.push(b'"');
        self
    }

    pub(crate) fn number(&mut self, key: &str, mut value: u64) -> &mut Self {
        let mut digits = [0; 20];
        let mut start = digits.len();
        loop {
            start -= 1;
            digits[start] = b'0' + (value % 10) as u8;
            value /= 10;
            if value == 0 {
                return self.raw(key, &digits[start..]);
            }
        }
    }

    /// Adds a member that is an object, which `fill` writes.
    pub(crate) fn nested(&mut self, key: &str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        fill(self.raw(key, "{"));
        self.0.push(b'}');
        self
    }

    /// Adds every member of another object.
    pub(crate) fn merge(&mut self, object: &[u8]) -> &mut Self {
        if let [b'{', inside @ .., b'}'] = object.trim_ascii()
            && !inside.trim_ascii_start().is_empty()
        {
            self.separate();
            self.0.extend_from_slice(inside);
        }
        self
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.0.push(b'}');
        self.0
    }

    fn separate(&mut self) {
        if self.0.last() != Some(&b'{') {
            self.0.push(b',');
        }
    }
}
