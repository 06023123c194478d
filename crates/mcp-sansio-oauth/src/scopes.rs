//! Sets of scopes.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Scopes(BTreeSet<String>);

impl Scopes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, scope: &str) -> bool {
        self.pieces().contains(scope)
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.pieces().is_superset(&other.pieces())
    }

    /// Some providers join scopes by commas. They get their text back as it came, since a scope may
    /// have a comma of its own (RFC 6749, section 3.3).
    fn pieces(&self) -> BTreeSet<&str> {
        self.0.iter().flat_map(|scope| scope.split(',')).filter(|it| !it.is_empty()).collect()
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// The value of a `scope` parameter, which is left out rather than sent empty.
    pub(crate) fn parameter(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.0.iter().map(String::as_str).collect::<Vec<_>>().join(" "))
    }
}

/// Each item is one scope, or several with spaces between.
impl<S: AsRef<str>> FromIterator<S> for Scopes {
    fn from_iter<I: IntoIterator<Item = S>>(items: I) -> Self {
        let mut scopes = BTreeSet::new();
        for item in items {
            scopes.extend(item.as_ref().split_whitespace().map(String::from));
        }
        Self(scopes)
    }
}
