//! A table of deadlines.
//!
//! The benchmark's row "stdio, 64 in flight" needs the queue that stands beside the sorted set.

use alloc::collections::BTreeSet;

use super::table::Table;
use super::time::Instant;

/// At most one deadline for each key. The key's owner keeps a [`Timer`], which saves a second map.
#[derive(Debug)]
pub(crate) struct Timers<K> {
    /// Calls mostly have the same timeout, so their deadlines come in order and need no sorting.
    in_order: Table<u64, (Instant, K)>,
    /// The last to be put there, and its place.
    latest: (Option<(Instant, K)>, u64),
    others: BTreeSet<(Instant, K)>,
}

/// Where a key stands in its table.
#[derive(Debug, Default)]
pub(crate) struct Timer {
    at: Option<Instant>,
    /// Among those that came in order, if it did.
    place: Option<u64>,
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { in_order: Table::default(), latest: (None, 0), others: BTreeSet::new() }
    }
}

impl<K: Ord + Copy> Timers<K> {
    /// Moves the key's deadline, or removes it.
    pub(crate) fn set(&mut self, key: K, timer: &mut Timer, at: Option<Instant>) {
        if timer.at == at {
            return;
        }
        match (core::mem::replace(&mut timer.at, at), timer.place.take()) {
            (_, Some(place)) => _ = self.in_order.remove(place),
            (Some(old), None) => _ = self.others.remove(&(old, key)),
            (None, None) => {}
        }
        let Some(entry) = at.map(|at| (at, key)) else { return };
        if self.in_order.is_empty() || self.latest.0 < Some(entry) {
            self.latest = (Some(entry), self.latest.1 + 1);
            self.in_order.insert(self.latest.1, entry);
            timer.place = Some(self.latest.1);
        } else {
            self.others.insert(entry);
        }
    }

    pub(crate) fn next(&self) -> Option<Instant> {
        self.first().map(|(at, _)| at)
    }

    /// The key with the earliest deadline, if that has come. It stays until it is `set` again.
    #[inline]
    pub(crate) fn first_due(&self, now: Instant) -> Option<K> {
        self.first().filter(|&(at, _)| at <= now).map(|(_, key)| key)
    }

    #[inline]
    fn first(&self) -> Option<(Instant, K)> {
        let in_order = self.in_order.first().map(|(_, &entry)| entry);
        match self.others.first() {
            Some(&other) => Some(in_order.map_or(other, |entry| entry.min(other))),
            None => in_order,
        }
    }
}

#[cfg(test)]
mod tests {
    use core::time::Duration;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_earliest_deadline_comes_first_and_ties_go_by_key(
            steps in prop::collection::vec((0..8_usize, prop::option::of(0..12_u64)), 0..100),
        ) {
            let (mut table, mut timers) = (Timers::default(), <[Timer; 8]>::default());
            for (key, seconds) in steps {
                let at = seconds.map(|seconds| Instant::ZERO + Duration::from_secs(seconds));
                table.set(key, &mut timers[key], at);
                prop_assert_eq!(timers[key].at, at);
                let set = timers.iter().enumerate().filter_map(|(key, it)| Some((it.at?, key)));
                prop_assert_eq!(table.first(), set.min());
            }
        }
    }
}
