//! JSON that has not been decoded yet.

use alloc::string::String;
use core::fmt;

use bytes::Bytes;

/// The text of one JSON value, cheap to clone.
///
/// A result from a server is a slice of the bytes that were fed in. It is UTF-8, and has
/// been scanned for JSON's syntax but not decoded. Equality compares the text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(pub(crate) Bytes);

impl Json {
    pub(crate) const EMPTY_OBJECT: Self = Self(Bytes::from_static(b"{}"));

    /// The text.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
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
