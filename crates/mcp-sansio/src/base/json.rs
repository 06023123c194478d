//! JSON that has not been decoded yet.

use alloc::string::String;
use core::fmt;
use core::hash::{Hash, Hasher};

use bytes::Bytes;

use super::compare::Tokens;

/// The text of one JSON value, cheap to clone.
///
/// A result from a server is a slice of the bytes that were fed in. It is UTF-8, and has
/// been scanned for JSON's syntax but not decoded.
///
/// Two are equal if they are the same value, whatever their white space, escapes and order of members.
/// Integers of up to 64 bits compare exactly, and other numbers as the nearest `f64`, so a trip through
/// a `Value` changes nothing. To compare the text, use [`as_bytes`](Self::as_bytes).
#[derive(Clone)]
pub struct Json(pub(crate) Bytes);

impl Json {
    pub(crate) const EMPTY_OBJECT: Self = Self(Bytes::from_static(b"{}"));

    /// The text.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        let tokens = || Some((Tokens::new(&self.0)?, Tokens::new(&other.0)?));
        self.0 == other.0 || tokens().is_some_and(|(ours, theirs)| ours.eq(theirs))
    }
}

impl Eq for Json {}

impl Hash for Json {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match Tokens::new(&self.0) {
            Some(tokens) => tokens.for_each(|token| token.hash(state)),
            None => self.0.hash(state),
        }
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
