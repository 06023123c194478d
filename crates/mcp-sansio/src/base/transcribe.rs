//! Taking JSON from any deserializer.
//!
//! `serde_json` hands over a value's text. But under `tag`, `untagged` and `flatten`, serde has
//! already read the value into a buffer of its own, so the text has to be written again.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::Number;

use super::scan;

/// Asked for a newtype of this name, `serde_json` gives a map from the name to the value's text.
const RAW: &str = "$serde_json::private::RawValue";
/// With its feature `arbitrary_precision`, a number is a map from this key to the digits.
const NUMBER: &[u8] = br#"{"$serde_json::private::Number":"#;

/// How a value has arrived.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// Straight from `serde_json`.
    Direct,
    /// From serde's buffer, or from another format.
    Buffered,
}

pub(super) fn text<'de, D: Deserializer<'de>>(from: D) -> Result<(Vec<u8>, Source), D::Error> {
    from.deserialize_newtype_struct(RAW, Whole)
}

struct Whole;

impl<'de> Visitor<'de> for Whole {
    type Value = (Vec<u8>, Source);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        match map.next_entry::<String, String>()? {
            Some((key, text)) if key == RAW && scan::is_json(text.as_bytes()) => {
                Ok((text.into_bytes(), Source::Direct))
            }
            _ => Err(Error::custom("this format can't give a value as JSON")),
        }
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        let mut text = Vec::new();
        Append(&mut text).deserialize(from)?;
        Ok((text, Source::Buffered))
    }
}

/// Writes the value that it is shown.
struct Append<'a>(&'a mut Vec<u8>);

impl Append<'_> {
    fn scalar<E: Error>(self, value: impl Serialize) -> Result<(), E> {
        self.0.extend(serde_json::to_vec(&value).map_err(E::custom)?);
        Ok(())
    }

    fn close(&mut self, bracket: u8) {
        self.0.pop_if(|last| *last == b',');
        self.0.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E: Error>(self, value: $type) -> Result<(), E> {
            self.scalar(value)
        }
    )*};
}

impl<'de> Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Whole.expecting(f)
    }

    scalars!(visit_bool: bool, visit_str: &str, visit_f64: f64);
    scalars!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128);

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.scalar(())
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        self.scalar(())
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        self.deserialize(from)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.0.push(b'[');
        while items.next_element_seed(Append(self.0))?.is_some() {
            self.0.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let start = self.0.len();
        self.0.push(b'{');
        while let Some(key) = map.next_key::<String>()? {
            Append(self.0).scalar(key)?;
            self.0.push(b':');
            map.next_value_seed(Append(self.0))?;
            self.0.push(b',');
        }
        self.close(b'}');
        if let Some(digits) = long_number(&self.0[start..]) {
            self.0.truncate(start);
            self.0.extend(digits.as_bytes());
        }
        Ok(())
    }
}

/// Without `arbitrary_precision`, an object that looks like such a number is just an object.
fn long_number(object: &[u8]) -> Option<String> {
    let digits = object.strip_prefix(NUMBER)?.strip_prefix(b"\"")?.strip_suffix(b"\"}")?;
    let is_arbitrary = "1e999".parse::<Number>().is_ok();
    Some(serde_json::from_slice::<Number>(digits).ok().filter(|_| is_arbitrary)?.to_string())
}
