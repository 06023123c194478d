//! The directories that a server may work in.

use alloc::string::String;
use alloc::vec::Vec;

use super::Members;
use super::codec::record;

record! {
    /// A directory or file that a server may work in.
    Root {
        /// Its `file://` URI.
        uri: String = required("uri"),
        /// A name for people.
        name: Option<String> = optional("name"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// The answer to a server that asks for the roots.
    ListRootsResult {
        /// The roots.
        roots: Vec<Root> = payload("roots", "[]"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

impl Root {
    /// The root at a `file://` URI.
    pub fn new(uri: impl Into<String>) -> Self {
        Self { uri: uri.into(), ..Self::default() }
    }

    /// The same root with a name for people.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

impl ListRootsResult {
    /// An answer with these roots.
    pub fn new(roots: impl IntoIterator<Item = Root>) -> Self {
        Self { roots: roots.into_iter().collect(), ..Self::default() }
    }
}
