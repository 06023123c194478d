//! The body of a request or a reply, fit to be shown.
//!
//! Providers put tokens under names of their own, so a value is hidden unless its name is known to
//! be harmless. Those that are hidden are then hidden in the rest too, which may echo them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use mcp_sansio::Secrets;
use mcp_sansio::shared::names_credential;
use serde_json::Value;

const HIDDEN: &str = "[hidden]";

/// Each one costs a pass over every text, and a provider chooses how many there are.
const MAX_LEARNED: usize = 32;

/// The last words of the names of harmless fields.
const HARMLESS: &str = "at audience description detail documentation endpoint error errors hint in \
    issuer message method msg name resource scope scopes servers supported type types uri uris";

fn is_harmless(name: &str) -> bool {
    let last = name.rsplit('_').next().unwrap_or(name);
    // `id_token_hint` is a token (OpenID Connect Core 1.0, section 3.1.2.1).
    name == "client_id" || name != "id_token_hint" && HARMLESS.split(' ').any(|it| it == last)
}

/// A body in one of the forms that OAuth uses.
pub(super) enum Body {
    Json(Value),
    Form(Vec<(String, String)>),
    Other(Vec<u8>),
}

impl Body {
    pub(super) fn read(bytes: &[u8]) -> Self {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        if let Ok(object @ Value::Object(_)) = serde_json::from_slice(text) {
            return Self::Json(object);
        }
        // Any text at all parses as a form, with itself for a name.
        let fields: Vec<_> = form_urlencoded::parse(text).into_owned().collect();
        let is_name =
            |name: &str| name.bytes().all(|it| it.is_ascii_lowercase() || b"_-".contains(&it));
        let is_known = |name: &str| is_harmless(name) || name.ends_with("token");
        let has_values = text.split(|&byte| byte == b'&').all(|field| field.contains(&b'='));
        let names = || fields.iter().map(|(name, _)| name.as_str());
        match has_values && names().all(is_name) && names().any(is_known) {
            true => Self::Form(fields),
            false => Self::Other(bytes.into()),
        }
    }

    /// Adds the credentials in it.
    pub(super) fn learn(&self, secrets: Secrets) -> Secrets {
        let mut found = Vec::new();
        match self {
            Self::Json(value) => strings("", value, &mut found),
            Self::Form(fields) => found.extend(fields.iter().map(|(name, it)| (&**name, &**it))),
            Self::Other(_) => {}
        }
        let is_credential = |name: &str| {
            names_credential(name)
                || ["code", "verifier", "assertion"].iter().any(|it| name.ends_with(it))
        };
        let found = found.into_iter().filter(|(name, _)| !is_harmless(name) && is_credential(name));
        found.take(MAX_LEARNED).fold(secrets, |secrets, (_, value)| secrets.value(value))
    }

    /// `is_failure` says whether it came with an error's status.
    pub(super) fn show(self, is_failure: bool, hide: &dyn Fn(&str) -> String) -> String {
        match self {
            Self::Json(mut value) => {
                redact("", &mut value, hide);
                value.to_string()
            }
            Self::Form(fields) => {
                let field = |(name, value): &(String, String)| match is_harmless(name) {
                    true => format!("{}={}", hide(name), hide(value)),
                    false => format!("{}={HIDDEN}", hide(name)),
                };
                fields.iter().map(field).collect::<Vec<_>>().join("&")
            }
            Self::Other(bytes) => match str::from_utf8(&bytes) {
                // Anything with structure, and any success, may hold tokens in a form that is not known.
                Ok(text) if text.is_empty() || is_failure && !text.contains(['{', '<', '=']) => {
                    hide(text)
                }
                _ => format!("[{} bytes]", bytes.len()),
            },
        }
    }
}

/// Each string, with the name that it stands under.
fn strings<'a>(name: &'a str, value: &'a Value, found: &mut Vec<(&'a str, &'a str)>) {
    match value {
        Value::String(text) => found.push((name, text)),
        Value::Array(items) => items.iter().for_each(|item| strings(name, item, found)),
        Value::Object(members) => members.iter().for_each(|(name, it)| strings(name, it, found)),
        _ => {}
    }
}

fn redact(name: &str, value: &mut Value, hide: &dyn Fn(&str) -> String) {
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::Array(items) => items.iter_mut().for_each(|item| redact(name, item, hide)),
        Value::Object(members) => {
            let redacted = core::mem::take(members).into_iter().map(|(name, mut member)| {
                redact(&name, &mut member, hide);
                (hide(&name), member)
            });
            *members = redacted.collect();
        }
        _ if !is_harmless(name) => *value = HIDDEN.into(),
        Value::String(text) => *text = hide(text),
        Value::Number(_) => {}
    }
}
