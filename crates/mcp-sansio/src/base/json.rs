//! JSON that has not been decoded yet.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::fmt;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

use super::error::{Delivery, Error, ErrorKind};

/// The text of one JSON value, cheap to clone.
///
/// A result from a server is a slice of the bytes that were fed in. It is UTF-8, and has
/// been scanned for JSON's syntax but not decoded. Equality compares the text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(pub(crate) Bytes);

impl Json {
    pub(crate) const EMPTY_OBJECT: Self = Self(Bytes::from_static(b"{}"));

    /// Serializes `value`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if it has no JSON form, such as a map with keys that aren't strings.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, Error> {
        serde_json::to_vec(value).map(|text| Self(text.into())).map_err(|cause| {
            Error::new(ErrorKind::InvalidInput, format!("the value has no JSON form: {cause}"))
        })
    }

    /// Decodes the text as a `T`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidReply`] if it is not one.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        serde_json::from_slice(&self.0).map_err(|cause| {
            let cause = super::text::excerpt(format!("{cause}").as_bytes());
            Error::new(
                ErrorKind::InvalidReply,
                format!("the server's JSON can't be decoded: {cause}"),
            )
            .with_delivery(Delivery::Answered)
        })
    }

    /// The text.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// The empty object, `{}`.
impl Default for Json {
    fn default() -> Self {
        Self::EMPTY_OBJECT
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_slice(&self.0).map_err(ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

/// Works with `serde_json` only, and not inside `flatten`, `tag` or `untagged`.
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Self(text.into_boxed_bytes().into()))
    }
}
