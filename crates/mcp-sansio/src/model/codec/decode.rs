//! Decoding a whole JSON value as one of the model's types.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use serde::{Deserializer, de};
use serde_json::Value;

use super::field::{Field, Written};
use super::reader::{ReadError, Reader};
use crate::base::{Delivery, Diagnostic, Error, ErrorKind, Json, Source};

/// A type that a call's result, or the parameters of a question or notification, decode into.
pub trait FromResult: Sized {
    /// Decodes `result`, and tells `report` of whatever was skipped or repaired.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidReply`] if it can't mean a value of this type.
    fn from_result(result: &Json, report: &mut dyn FnMut(Diagnostic)) -> Result<Self, Error>;
}

impl FromResult for Json {
    fn from_result(result: &Json, _: &mut dyn FnMut(Diagnostic)) -> Result<Self, Error> {
        Ok(result.clone())
    }
}

impl FromResult for Value {
    fn from_result(result: &Json, _: &mut dyn FnMut(Diagnostic)) -> Result<Self, Error> {
        result.decode()
    }
}

/// An acknowledgement, which any result is.
impl FromResult for () {
    fn from_result(result: &Json, report: &mut dyn FnMut(Diagnostic)) -> Result<Self, Error> {
        if !result.as_bytes().trim_ascii_start().starts_with(b"{") {
            report(Diagnostic::new("a result is not an object: read as an acknowledgement"));
        }
        Ok(())
    }
}

/// Reads the whole of `json` as the type called `name`.
pub(crate) fn decode<T: Field>(
    name: &'static str,
    json: &Json,
    report: &mut dyn FnMut(Diagnostic),
) -> Result<T, Error> {
    read_whole(name, json, Source::Direct, report)
        .map_err(|error| invalid_reply(format_args!("the server's reply can't be used: {error}")))
}

pub(crate) fn deserialize<'de, T: Field, D: Deserializer<'de>>(
    name: &'static str,
    deserializer: D,
) -> Result<T, D::Error> {
    let (json, source) = Json::load(deserializer)?;
    load(name, &json, source).map_err(de::Error::custom)
}

/// Reads a value for serde. One from its buffer may be on trial for a variant of an `untagged` enum,
/// where repairs would make nearly anything fit. So it has to be what this crate would write.
pub(crate) fn load<T: Field>(name: &'static str, json: &Json, source: Source) -> Result<T, String> {
    let mut first = None;
    let report = &mut |it| _ = first.get_or_insert(it);
    let value = read_whole(name, json, source, report).map_err(|error| error.to_string())?;
    // What made no sense is reported too, but it is kept as it came.
    let is_unchanged = || Json::encode(&Written(&value)).is_ok_and(|again| again == *json);
    match first.filter(|_| source == Source::Buffered && !is_unchanged()) {
        Some(repair) => {
            Err(format!("a saved {name} is not repaired, and this needs it ({repair})"))
        }
        None => Ok(value),
    }
}

fn read_whole<T: Field>(
    name: &'static str,
    json: &Json,
    source: Source,
    report: &mut dyn FnMut(Diagnostic),
) -> Result<T, ReadError> {
    let mut reader = Reader::new(name, json, report)?;
    reader.respells_names = source == Source::Direct;
    reader.attempt(T::read).or_else(|error| {
        let mut value = T::default();
        reader.unwrap(error, &mut |reader| T::read(reader).map(|it| value = it)).map(|()| value)
    })
}

pub(crate) fn invalid_reply(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidReply, message.to_string()).with_delivery(Delivery::Answered)
}
