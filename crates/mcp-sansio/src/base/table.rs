//! A map whose keys come from a counter.
//!
//! The benchmark's row "stdio, 64 in flight" needs it in place of a `BTreeMap`.

use alloc::vec::Vec;

/// Values in the order of their keys. Keys mostly arrive in that order and leave in it, so a value is
/// mostly at its key's distance from the first, and nothing is searched for or moved.
#[derive(Debug)]
pub(crate) struct Table<K, V> {
    /// A removed value leaves a gap.
    entries: Vec<(K, Option<V>)>,
    /// Where the first value is.
    start: usize,
    len: usize,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), start: 0, len: 0 }
    }
}

impl<K: Copy + Ord + Into<u64>, V> Table<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(crate) fn get(&self, key: K) -> Option<&V> {
        self.entries[self.find(key)?].1.as_ref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let index = self.find(key)?;
        self.entries[index].1.as_mut()
    }

    pub(crate) fn first(&self) -> Option<(K, &V)> {
        self.entries.get(self.start).and_then(|(key, value)| Some((*key, value.as_ref()?)))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.entries[self.start..].iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)))
    }

    /// The keys of the values that are wanted. Not generic, so that there is one copy for each table.
    pub(crate) fn select(&self, wanted: &dyn Fn(&V) -> bool) -> Vec<K> {
        self.iter().filter(|(_, value)| wanted(value)).map(|(key, _)| key).collect()
    }

    pub(crate) fn pop_first(&mut self) -> Option<(K, V)> {
        let (key, _) = self.first()?;
        Some((key, self.remove(key)?))
    }

    /// Replaces any value that `key` has.
    #[inline]
    pub(crate) fn insert(&mut self, key: K, value: V) {
        // Gaps at the front cost only room, so they stay until that is needed.
        if self.entries.len() == self.entries.capacity() && self.start > self.len {
            self.close_gaps();
        }
        self.len += 1;
        if self.entries.last().is_none_or(|&(last, _)| last < key) {
            self.entries.push((key, Some(value)));
        } else {
            self.insert_out_of_turn(key, value);
        }
    }

    #[cold]
    fn insert_out_of_turn(&mut self, key: K, value: V) {
        let index = self.search(key).unwrap_or_else(|index| {
            self.entries.insert(index, (key, None));
            index
        });
        self.len -= usize::from(self.entries[index].1.replace(value).is_some());
        self.start = self.start.min(index);
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: K) -> Option<V> {
        let index = self.find(key)?;
        let value = self.entries[index].1.take()?;
        self.len -= 1;
        self.pass_gaps();
        Some(value)
    }

    /// Removes a value after `last_use` has seen it, which saves moving a large one out.
    #[inline]
    pub(crate) fn remove_with<R>(
        &mut self,
        key: K,
        last_use: impl FnOnce(&mut V) -> R,
    ) -> Option<R> {
        let index = self.find(key)?;
        let place = &mut self.entries[index].1;
        let outcome = last_use(place.as_mut()?);
        *place = None;
        self.len -= 1;
        self.pass_gaps();
        Some(outcome)
    }

    /// Keeps the gaps between the values from outnumbering them, however long one of those stays.
    fn pass_gaps(&mut self) {
        if self.len == 0 {
            self.entries.clear();
            self.start = 0;
        }
        while self.entries.get(self.start).is_some_and(|(_, value)| value.is_none()) {
            self.start += 1;
        }
        if self.entries.len() - self.start > 2 * self.len {
            self.close_gaps();
        }
    }

    #[cold]
    fn close_gaps(&mut self) {
        self.entries.retain(|(_, value)| value.is_some());
        self.start = 0;
    }

    #[inline]
    fn find(&self, key: K) -> Option<usize> {
        let &(first, _) = self.entries.get(self.start)?;
        let guess = self.start.wrapping_add(key.into().wrapping_sub(first.into()) as usize);
        match self.entries.get(guess) {
            Some(&(found, _)) if found == key => Some(guess),
            _ => self.search(key).ok(),
        }
    }

    #[inline(never)]
    fn search(&self, key: K) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&key, |&(key, _)| key)
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_acts_as_a_map_and_stays_small(
            steps in prop::collection::vec((0..24_u64, any::<Option<u8>>()), 0..200),
        ) {
            let (mut table, mut map) = (Table::default(), BTreeMap::new());
            for (key, value) in steps {
                prop_assert_eq!(table.get(key), map.get(&key));
                let has_removed = value.is_none() && map.contains_key(&key);
                match value {
                    Some(value) => _ = (table.insert(key, value), map.insert(key, value)),
                    None => prop_assert_eq!(table.remove(key), map.remove(&key)),
                }
                prop_assert!(table.iter().eq(map.iter().map(|(&key, value)| (key, value))));
                prop_assert_eq!(table.len(), map.len());
                let gaps = table.entries.len() - table.start - map.len();
                prop_assert!(!has_removed || gaps <= map.len());
                prop_assert_eq!(table.first(), map.iter().map(|(&key, value)| (key, value)).next());
            }
        }
    }

    #[test]
    fn a_queue_that_is_never_empty_does_not_grow() {
        let mut table = Table::default();
        for key in 0..10_000_u64 {
            table.insert(key, ());
            key.checked_sub(10).into_iter().for_each(|old| table.remove(old).unwrap());
        }
        assert!(table.entries.capacity() <= 32);
    }
}
