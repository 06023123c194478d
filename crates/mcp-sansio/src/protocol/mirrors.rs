//! The arguments that a tool wants copied into headers (2026-07-28, Tools, "x-mcp-header").

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use memchr::memmem;
use serde_json::Value;

use super::version::Version;
use super::{header, method};
use crate::base::{excerpt, scan};
use crate::wire::Headers;

/// The only way to the code that mirrors, so that a program for stdio links none of it.
#[derive(Debug)]
pub(crate) struct Mirroring {
    /// Reads an input schema. An error says why its annotations make the tool unusable.
    pub(crate) read: fn(&[u8]) -> Result<Mirrors, String>,
    /// The headers for a request with this method and these parameters.
    pub(crate) headers: fn(Version, &str, &[u8], Option<&Mirrors>) -> Headers,
}

impl Mirroring {
    pub(crate) const HTTP: Self = Self { read: Mirrors::read, headers };
}

fn headers(version: Version, method: &str, params: &[u8], mirrors: Option<&Mirrors>) -> Headers {
    let mut headers = header::of_request(version, method, params);
    if let Some(mirrors) = mirrors.filter(|_| method == method::CALL_TOOL) {
        mirrors.write(&mut headers, scan::get(params, &["arguments"]).unwrap_or_default());
    }
    headers
}

/// The part of an input schema that leads to annotations. As a tree, it holds each name only once.
#[derive(Default)]
pub(crate) struct Mirrors {
    header: Option<String>,
    properties: Vec<(String, Mirrors)>,
}

/// Where in a schema an annotation stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    /// It is reached from the root by `properties` alone.
    Property,
    Elsewhere,
}

impl Mirrors {
    pub(crate) const ANNOTATION: &str = "x-mcp-header";

    pub(crate) fn read(schema: &[u8]) -> Result<Self, String> {
        if memmem::find(schema, Self::ANNOTATION.as_bytes()).is_none() {
            return Ok(Self::default());
        }
        let schema =
            serde_json::from_slice(schema).map_err(|_| "its input schema is not valid JSON")?;
        Self::find(&schema, Place::Root, &mut BTreeSet::new())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.header.is_none() && self.properties.is_empty()
    }

    /// The first header that doesn't say what `value` does: a call's arguments, or one of them. Every
    /// member of a name counts, since decoders differ in which one they keep.
    #[cfg(feature = "server")]
    pub(crate) fn mismatch(&self, headers: &Headers, value: &[u8]) -> Option<&str> {
        if let Some(name) = &self.header {
            let sent = headers.joined(name);
            let fits = match (value, sent.as_deref().map(header::decode)) {
                ([] | [b'{' | b'[', ..] | b"null", sent) => sent.is_none(),
                (_, None | Some(None)) => false,
                ([b'"', ..], Some(sent)) => scan::string(value) == sent,
                (_, Some(Some(sent))) => {
                    let number = scan::integer(value).filter(|_| !sent.contains(['"', '[', ']']));
                    sent.as_bytes() == value
                        || number.is_some() && number == scan::integer(sent.as_bytes())
                }
            };
            if !fits {
                return Some(name);
            }
        }
        self.properties.iter().find_map(|(name, mirrors)| {
            let mut values = Vec::new();
            scan::members(value, |key, value| {
                values.extend(scan::key_is(key, name).then_some(value))
            });
            values.extend(values.is_empty().then_some(&[][..]));
            values.into_iter().find_map(|value| mirrors.mismatch(headers, value))
        })
    }

    /// Adds the headers for `value`: a call's arguments, or one of them.
    fn write(&self, headers: &mut Headers, value: &[u8]) {
        let text = match (value, &self.header) {
            ([b'{', ..], _) => return self.write_properties(headers, value),
            ([b'[', ..] | b"null", _) | (_, None) => return,
            ([b'"', ..], _) => scan::string(value).unwrap_or_default(),
            _ => scan::integer(value)
                .map_or_else(|| String::from_utf8_lossy(value), |it| it.to_string().into()),
        };
        self.header.iter().for_each(|header| headers.push(header, &header::encode(&text)));
    }

    fn write_properties(&self, headers: &mut Headers, object: &[u8]) {
        let mut members = BTreeMap::new();
        scan::members(object, |key, value| _ = members.entry(scan::key(key)).or_insert(value));
        for (name, mirrors) in &self.properties {
            if let Some(value) = members.get(name.as_str()) {
                mirrors.write(headers, value);
            }
        }
    }

    fn find(schema: &Value, place: Place, taken: &mut BTreeSet<String>) -> Result<Self, String> {
        let mut found = Self::default();
        for schema in schema.as_array().into_iter().flatten() {
            Self::find(schema, Place::Elsewhere, taken)?;
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                (Self::ANNOTATION, name) => {
                    let header = header_name(name, &schema["type"], place)?;
                    if !taken.insert(header.to_ascii_lowercase()) {
                        let header = excerpt(header.as_bytes());
                        return Err(format!("two of its arguments go into the header {header}"));
                    }
                    found.header = Some(header);
                }
                ("const" | "default" | "enum" | "examples", _) => {}
                ("properties", Value::Object(properties)) => {
                    let place = if place == Place::Root { Place::Property } else { place };
                    for (name, schema) in properties {
                        let inner = Self::find(schema, place, taken)?;
                        found.properties.extend((!inner.is_empty()).then(|| (name.clone(), inner)));
                    }
                }
                (
                    "$defs" | "definitions" | "dependentSchemas" | "patternProperties",
                    Value::Object(named),
                ) => {
                    for schema in named.values() {
                        Self::find(schema, Place::Elsewhere, taken)?;
                    }
                }
                _ => _ = Self::find(value, Place::Elsewhere, taken)?,
            }
        }
        Ok(found)
    }
}

fn header_name(name: &Value, kind: &Value, place: Place) -> Result<String, String> {
    let is_primitive =
        |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let fits = match kind {
        Value::Null => true,
        Value::Array(kinds) => {
            kinds.iter().any(is_primitive)
                && kinds.iter().all(|it| is_primitive(it) || it == "null")
        }
        kind => is_primitive(kind),
    };
    let flaw = match name.as_str().filter(|name| Headers::is_name(name)) {
        None => "is not a header name",
        _ if place != Place::Property => "is not on a property reached by `properties` alone",
        _ if !fits => "is not on a string, an integer or a boolean",
        Some(name) => return Ok([header::PARAM_PREFIX, name].concat()),
    };
    Err(format!("its {} {} {flaw}", Mirrors::ANNOTATION, excerpt(name.to_string().as_bytes())))
}
