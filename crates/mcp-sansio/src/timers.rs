//! A table of deadlines.

use alloc::collections::BTreeSet;

use crate::Instant;

/// At most one deadline for each key. The key's owner keeps a [`Timer`], which saves a second map.
#[derive(Debug)]
pub(crate) struct Timers<K> {
    due: BTreeSet<(Instant, K)>,
}

/// Where a key stands in its table.
#[derive(Debug, Default)]
pub(crate) struct Timer(Option<Instant>);

impl Timer {
    pub(crate) fn at(&self) -> Option<Instant> {
        self.0
    }
}

impl<K: Ord + Copy> Timers<K> {
    pub(crate) fn new() -> Self {
        Self { due: BTreeSet::new() }
    }

    /// Moves the key's deadline, or removes it.
    pub(crate) fn set(&mut self, key: K, timer: &mut Timer, at: Option<Instant>) {
        if timer.0 == at {
            return;
        }
        if let Some(old) = core::mem::replace(&mut timer.0, at) {
            self.due.remove(&(old, key));
        }
        if let Some(at) = at {
            self.due.insert((at, key));
        }
    }

    pub(crate) fn next(&self) -> Option<Instant> {
        self.due.first().map(|&(at, _)| at)
    }

    /// The key with the earliest deadline, if that has come. It stays until it is `set` again.
    pub(crate) fn first_due(&self, now: Instant) -> Option<K> {
        self.due.first().filter(|&&(at, _)| at <= now).map(|&(_, key)| key)
    }
}
