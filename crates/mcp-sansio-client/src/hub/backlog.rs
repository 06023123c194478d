//! A bounded queue between the session and a reader that may be slow.

use std::collections::VecDeque;
use std::mem;

use mcp_sansio::{Change, Event};

const MAX_BYTES: usize = 16 << 20;

/// Something that can wait in a [`Backlog`].
pub(crate) trait Item: Clone + Send + 'static {
    /// What the reader gets in place of `count` items that were dropped.
    fn lagged(count: usize) -> Self;

    /// The memory that it holds, where the server decides how much that is.
    fn bytes(&self) -> usize;
}

impl Item for Change {
    fn lagged(_count: usize) -> Self {
        Self::Missed
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Resource(uri) => uri.len(),
            _ => 0,
        }
    }
}

impl Item for Event {
    fn lagged(count: usize) -> Self {
        Self::Lagged(count)
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Notification(note) => note.method().len() + note.params().as_bytes().len(),
            _ => 0,
        }
    }
}

/// When full it drops its oldest items, since the newest say how things stand.
#[derive(Debug)]
pub(crate) struct Backlog<T> {
    items: VecDeque<T>,
    bytes: usize,
    dropped: usize,
}

impl<T: Item> Backlog<T> {
    /// Always keeps `item` itself, however large.
    pub(crate) fn push(&mut self, item: T, max_items: usize) {
        self.bytes += item.bytes();
        while (self.items.len() >= max_items || self.bytes > MAX_BYTES)
            && let Some(oldest) = self.items.pop_front()
        {
            self.bytes -= oldest.bytes();
            self.dropped += 1;
        }
        self.items.push_back(item);
    }
}

impl<T: Item> Iterator for Backlog<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        if self.dropped > 0 {
            return Some(T::lagged(mem::take(&mut self.dropped)));
        }
        self.items.pop_front().inspect(|item| self.bytes -= item.bytes())
    }
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), bytes: 0, dropped: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drained(changes: impl IntoIterator<Item = Change>, max_items: usize) -> Vec<Change> {
        let mut backlog = Backlog::default();
        changes.into_iter().for_each(|change| backlog.push(change, max_items));
        backlog.collect()
    }

    #[test]
    fn the_oldest_make_way_past_the_count() {
        let changes = [Change::Tools, Change::Prompts, Change::Resources];
        assert_eq!(drained(changes.clone(), 3), changes);
        assert_eq!(drained(changes, 2), [Change::Missed, Change::Prompts, Change::Resources]);
    }

    #[test]
    fn the_oldest_make_way_past_the_bytes_but_the_newest_is_kept() {
        let huge = Change::Resource("x".repeat(MAX_BYTES + 1));
        assert!(drained([Change::Tools, huge.clone()], 10) == [Change::Missed, huge.clone()]);
        assert!(drained([huge, Change::Tools], 10) == [Change::Missed, Change::Tools]);
    }
}
