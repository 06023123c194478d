//! A map whose keys come from a counter.
//!
//! The benchmark's row "stdio, 64 in flight" needs it in place of a `BTreeMap`.

use alloc::collections::VecDeque;

/// Values in the order of their keys. Keys mostly arrive in that order and leave in it, so a value is
/// mostly at its key's distance from the first, and nothing is searched for or moved.
#[derive(Debug)]
pub(crate) struct Table<K, V> {
    /// A removed value leaves a gap, except at the front.
    entries: VecDeque<(K, Option<V>)>,
    len: usize,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), len: 0 }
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
        self.entries[self.find(key).ok()?].1.as_ref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let index = self.find(key).ok()?;
        self.entries[index].1.as_mut()
    }

    pub(crate) fn first(&self) -> Option<(K, &V)> {
        self.entries.front().and_then(|(key, value)| Some((*key, value.as_ref()?)))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.entries.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)))
    }

    pub(crate) fn pop_first(&mut self) -> Option<(K, V)> {
        let (key, _) = self.first()?;
        Some((key, self.remove(key)?))
    }

    /// Replaces any value that `key` has.
    #[inline]
    pub(crate) fn insert(&mut self, key: K, value: V) {
        self.len += 1;
        if self.entries.back().is_none_or(|&(last, _)| last < key) {
            self.entries.push_back((key, Some(value)));
        } else {
            self.insert_out_of_turn(key, value);
        }
    }

    #[cold]
    fn insert_out_of_turn(&mut self, key: K, value: V) {
        match self.find(key) {
            Ok(index) => self.len -= usize::from(self.entries[index].1.replace(value).is_some()),
            Err(index) => self.entries.insert(index, (key, Some(value))),
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: K) -> Option<V> {
        if self.entries.front()?.0 == key && self.entries.len() == self.len {
            self.len -= 1;
            return self.entries.pop_front()?.1;
        }
        self.remove_out_of_turn(key)
    }

    #[inline(never)]
    fn remove_out_of_turn(&mut self, key: K) -> Option<V> {
        let index = self.find(key).ok()?;
        let value = self.entries[index].1.take()?;
        self.len -= 1;
        self.close_gaps();
        Some(value)
    }

    /// Keeps the gaps from outnumbering the values, however long one of those stays.
    fn close_gaps(&mut self) {
        while self.entries.front().is_some_and(|(_, value)| value.is_none()) {
            self.entries.pop_front();
        }
        if self.entries.len() > 2 * self.len {
            self.entries.retain(|(_, value)| value.is_some());
        }
    }

    #[inline]
    fn find(&self, key: K) -> Result<usize, usize> {
        let distance =
            self.entries.front().and_then(|&(first, _)| key.into().checked_sub(first.into()));
        let guess = distance.ok_or(0_usize)? as usize;
        match self.entries.get(guess) {
            Some(&(found, _)) if found == key => Ok(guess),
            _ => self.search(key),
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
                match value {
                    Some(value) => _ = (table.insert(key, value), map.insert(key, value)),
                    None => prop_assert_eq!(table.remove(key), map.remove(&key)),
                }
                prop_assert!(table.iter().eq(map.iter().map(|(&key, value)| (key, value))));
                prop_assert_eq!(table.len(), map.len());
                prop_assert!(table.entries.len() <= 2 * map.len());
            }
        }
    }
}
