//! How compiling a schema or checking a value can fail.

use std::fmt::Display;

/// Why a value did not pass. No text shows any of the values in it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    /// It breaks the schema at this JSON Pointer.
    Invalid { path: String, flaw: String },
    /// The schema is malformed, or refers to another document.
    Unusable(String),
    /// One of the two has a number out of range, or half of a surrogate pair.
    Undecodable(String),
    /// Finding out would pass the limit that the text names.
    Limit(String),
    /// The time ran out.
    Late,
}

pub(super) fn unusable(cause: impl Display) -> Failure {
    Failure::Unusable(excerpt(cause))
}

/// Makes text that the server has a say in fit for a one-line message.
pub(super) fn excerpt(text: impl Display) -> String {
    mcp_sansio::shared::excerpt(text.to_string().as_bytes())
}
