//! A set of names that a peer has chosen.

use alloc::collections::BTreeMap;

use bytes::Bytes;

/// Distinct names, numbered in the order in which they came. With a `Vec` beside it, it is a map,
/// and a program needs no copy of a B-tree's code for each type of value.
#[derive(Default)]
pub(crate) struct Names(BTreeMap<Bytes, usize>);

impl Names {
    /// Says whether the name is new.
    pub(crate) fn insert(&mut self, name: Bytes) -> bool {
        let next = self.0.len();
        *self.0.entry(name).or_insert(next) == next
    }

    #[inline(never)]
    pub(crate) fn position(&self, name: &[u8]) -> Option<usize> {
        self.0.get(name).copied()
    }

    /// In sorted order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Bytes> {
        self.0.keys()
    }
}
