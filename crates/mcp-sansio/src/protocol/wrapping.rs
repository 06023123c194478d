//! Results that a loosely typed server has wrapped once too often, or not at all.

use alloc::string::String;

use super::method;
use crate::base::{Json, Object, scan};

/// The result that `written` can only have meant, and what was wrong with it. `None` if it needs no
/// repair, or if the protocol doesn't say what a result of `method` holds.
#[cold]
pub(crate) fn unwrap_result(method: &str, written: &Json) -> Option<(Json, &'static str)> {
    let traits = method::traits(method);
    let items = traits.list.map(|list| [list.items]);
    let keys = items.as_ref().map(|items| &items[..]).or(traits.payload)?;
    let is_result = |text: &[u8]| keys.iter().any(|key| scan::get(text, &[key]).is_some());
    let text = written.as_bytes();
    match text {
        [b'"', ..] => {
            let inner = String::from(scan::string(text)?.trim());
            (scan::is_json(inner.as_bytes()) && is_result(inner.as_bytes()))
                .then(|| (Json(inner.into()), "was wrapped in a string"))
        }
        [b'[', inner @ .., b']'] if is_result(inner) && scan::is_json(inner) && !is_item(inner) => {
            Some((Json(written.0.slice_ref(inner.trim_ascii())), "was wrapped in an array"))
        }
        [b'[', ..]
            if traits.list.is_some() || traits.name_key.is_some() && method != method::GET_TASK =>
        {
            let mut result = Object::new();
            result.raw(keys.first()?, text);
            Some((result.into_json(), "was a bare array"))
        }
        _ => {
            let inner = scan::get(text, &["result"]).filter(|inner| is_result(inner))?;
            // Any other member may change its meaning, as `isError` or `nextCursor` would.
            let mut is_bare = true;
            scan::members(text, |key, value| {
                let is_envelope = ["result", "jsonrpc", "id", "resultType"]
                    .iter()
                    .any(|it| scan::key_is(key, it));
                is_bare &= is_envelope || value == b"null";
            });
            is_bare.then(|| (Json(written.0.slice_ref(inner)), "was wrapped in another result"))
        }
    }
}

/// Whether `written` has the shape of some result of `method`, be it a final one or not.
pub(crate) fn fits_result(method: &str, written: &Json) -> bool {
    let (traits, text) = (method::traits(method), written.as_bytes());
    let has = |key: &&str| scan::get(text, &[key]).is_some();
    match traits.list.map(|list| [list.items]).as_ref().map(|items| &items[..]).or(traits.payload) {
        None | Some([]) => text.starts_with(b"{"),
        Some(keys) => keys.iter().chain(&["resultType", "task"]).any(has),
    }
}

/// An item of a list or of `content` may have a member that is named like a result's.
fn is_item(text: &[u8]) -> bool {
    ["name", "type", "role", "uri"].iter().any(|key| scan::get(text, &[key]).is_some())
}
