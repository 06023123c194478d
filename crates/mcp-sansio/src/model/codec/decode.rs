//! Decoding a whole JSON value as one of the model's types.

use alloc::string::ToString;
use core::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::field::Field;
use super::reader::{ReadError, Reader};
use crate::base::{Delivery, Diagnostic, Error, ErrorKind, Json};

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
    read_whole(name, json, report)
        .map_err(|error| invalid_reply(format_args!("the server's reply can't be used: {error}")))
}

pub(crate) fn deserialize<'de, T: Field, D: Deserializer<'de>>(
    name: &'static str,
    deserializer: D,
) -> Result<T, D::Error> {
    read_whole(name, &Json::deserialize(deserializer)?, &mut drop).map_err(de::Error::custom)
}

fn read_whole<T: Field>(
    name: &'static str,
    json: &Json,
    report: &mut dyn FnMut(Diagnostic),
) -> Result<T, ReadError> {
    let mut reader = Reader::new(name, json, report)?;
    reader.attempt(T::read).or_else(|error| {
        let mut value = T::default();
        reader.unwrap(error, &mut |reader| T::read(reader).map(|it| value = it)).map(|()| value)
    })
}

pub(crate) fn invalid_reply(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidReply, message.to_string()).with_delivery(Delivery::Answered)
}
