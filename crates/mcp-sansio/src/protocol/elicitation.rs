//! What the session has to know of an elicitation and its answer.

use alloc::borrow::Cow;
use alloc::string::String;

use crate::base::{Json, scan};

/// A request without a mode is a form (2025-11-25, Elicitation, "Elicitation Requests").
pub(crate) fn mode(params: &Json) -> Cow<'_, str> {
    match scan::get(params.as_bytes(), &["mode"]).filter(|mode| !scan::is_nothing(mode)) {
        Some(mode) => scan::string(mode).unwrap_or_else(|| String::from_utf8_lossy(mode)),
        None => "form".into(),
    }
}

pub(crate) fn is_visit(params: &Json) -> bool {
    mode(params) == "url"
}

pub(crate) fn is_accepted(answer: &Json) -> bool {
    scan::get(answer.as_bytes(), &["action"]) == Some(b"\"accept\"")
}
