//! Between [`Json`] and the types that serde knows.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::ToString;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;

use super::error::{Delivery, Error, ErrorKind};
use super::json::Json;
use super::text::excerpt;

impl Json {
    /// Serializes `value`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if it has no JSON form, such as a map with keys that aren't strings.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, Error> {
        serde_json::to_vec(value).map(|text| Self(text.into())).map_err(|cause| {
            Error::new(ErrorKind::InvalidInput, format!("the value has no JSON form: {cause}"))
        })
    }

    /// Unlike [`encode`](Self::encode), this can't fail.
    pub(crate) fn of(value: &Value) -> Self {
        Self(value.to_string().into())
    }

    /// Decodes the text as a `T`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidReply`] if it is not one.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        serde_json::from_slice(&self.0).map_err(|cause| {
            let cause = excerpt(format!("{cause}").as_bytes());
            Error::new(
                ErrorKind::InvalidReply,
                format!("the server's JSON can't be decoded: {cause}"),
            )
            .with_delivery(Delivery::Answered)
        })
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
