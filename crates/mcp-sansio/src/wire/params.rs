//! The parameters of an outgoing message, encoded once.

use alloc::vec::Vec;

use serde::Serialize;
use serde::ser::Error as _;

use crate::base::{Object, one_line, scan};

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
        Self::from_json(serde_json::to_vec(params)?)
            .ok_or_else(|| serde_json::Error::custom("they must be a JSON object"))
    }

    /// `None` unless `json` is an object or `null`.
    pub(crate) fn from_json(json: Vec<u8>) -> Option<Self> {
        let object = if json == b"null" { b"{}".into() } else { one_line(json) };
        let mut params = Self { object, meta: Vec::new() };
        params.object.starts_with(b"{").then_some(())?;
        // `memmem` takes longer to set up than this takes on most parameters.
        let text = &params.object;
        if memchr::memchr_iter(b'_', text).any(|at| text[at..].starts_with(b"_meta\"")) {
            params.lift_meta();
        }
        Some(params)
    }

    #[cfg(feature = "record")]
    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut whole = Object::with_capacity(self.len());
        whole.merge(&self.object);
        if !self.meta.is_empty() {
            whole.nested("_meta", |meta| meta.extend(self.meta()));
        }
        whole.finish()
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
        let meta = scan::get(&self.object, &["_meta"]).unwrap_or_default();
        scan::members(meta, |key, value| self.meta.push((key.into(), value.into())));
        let mut rest = Object::new();
        rest.merge_except(&self.object, &["_meta"]);
        self.object = rest.finish();
    }
}
