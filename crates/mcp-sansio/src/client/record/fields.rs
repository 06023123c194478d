//! The forms that plain values take in a recording.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::ErrorKind;
use crate::wire::Headers;

pub(crate) const FORMAT_KEY: &str = "mcp-sansio-recording";
pub(crate) const FORMAT_VERSION: u64 = 2;
/// In the first line, it says that only a `timeout` judged deadlines. Without it, every command did.
pub(crate) const DEFERS_KEY: &str = "defers_deadlines";

/// The kinds of output. A line that holds one has its kind as a key.
pub(crate) const OUTPUTS: [&str; 2] = ["action", "event"];

pub(super) const KINDS: [(&str, ErrorKind); 13] = [
    ("invalid_input", ErrorKind::InvalidInput),
    ("unreachable", ErrorKind::Unreachable),
    ("connection_closed", ErrorKind::ConnectionClosed),
    ("timeout", ErrorKind::Timeout),
    ("cancelled", ErrorKind::Cancelled),
    ("closed", ErrorKind::Closed),
    ("unauthorized", ErrorKind::Unauthorized),
    ("http", ErrorKind::Http),
    ("rpc", ErrorKind::Rpc),
    ("invalid_reply", ErrorKind::InvalidReply),
    ("unsupported", ErrorKind::Unsupported),
    ("limit", ErrorKind::Limit),
    ("handler", ErrorKind::Handler),
];

/// A value, or what is wrong with its line.
pub(crate) type Read<T> = Result<T, String>;

pub(crate) fn damaged(key: &str) -> String {
    format!("its \"{key}\" is missing or damaged")
}

pub(crate) fn get<'a, T: Deserialize<'a>>(object: &'a Value, key: &str) -> Read<T> {
    T::deserialize(&object[key]).map_err(|_| damaged(key))
}

/// Text as it is, so that a recording can be read and searched. Anything else in Base64.
pub(super) fn write_bytes(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| json!({"base64": STANDARD.encode(bytes)}), Value::from)
}

pub(crate) fn get_bytes(object: &Value, key: &str) -> Read<Bytes> {
    match &object[key] {
        Value::String(text) => Ok(text.clone().into()),
        other => get::<&str>(other, "base64")
            .ok()
            .and_then(|text| STANDARD.decode(text).ok())
            .map(Bytes::from)
            .ok_or_else(|| damaged(key)),
    }
}

pub(super) fn nanos(span: Duration) -> u64 {
    span.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub(super) fn get_span(object: &Value, key: &str) -> Read<Option<Duration>> {
    Ok(get::<Option<u64>>(object, key)?.map(Duration::from_nanos))
}

pub(super) fn write_headers(headers: &Headers, value: impl Fn(&str, &str) -> String) -> Value {
    headers.iter().map(|(name, written)| json!([name, value(name, written)])).collect()
}

pub(super) fn get_headers(object: &Value, key: &str) -> Read<Headers> {
    get::<Vec<(&str, &str)>>(object, key).map(Headers::received)
}

/// The one of `known` that has the name under `key`.
pub(super) fn get_named<T: Copy>(object: &Value, key: &str, known: &[(&str, T)]) -> Read<T> {
    known
        .iter()
        .find(|(name, _)| object[key] == *name)
        .map(|&(_, value)| value)
        .ok_or_else(|| damaged(key))
}

pub(super) fn name_of<T: PartialEq>(value: T, known: &[(&'static str, T)]) -> Option<&'static str> {
    known.iter().find(|(_, known)| *known == value).map(|&(name, _)| name)
}
