//! How much of their responses clients have left unread, and who is to go if that is too much.
//!
//! A result is in memory by the time that its reader turns out to be slow. So the more there is,
//! the shorter a reader may pause. One that keeps reading is never dropped.

use alloc::collections::{BTreeMap, BTreeSet};
use core::time::Duration;

use crate::base::Instant;
use crate::io::Channel;

/// Past each of these totals, the pause that is allowed.
const PATIENCE: [(usize, Duration); 2] =
    [(256 << 20, Duration::from_secs(1)), (32 << 20, Duration::from_secs(5))];

/// Dropping a response smaller than this would free too little.
const SMALL: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Unread {
    /// Since when each has taken nothing, and how much waits for it.
    readers: BTreeMap<Channel, (Instant, usize)>,
    slowest_first: BTreeSet<(Instant, Channel)>,
    total: usize,
}

impl Unread {
    pub(super) fn entries(&self) -> usize {
        self.readers.len()
    }

    /// This much waits for the channel now.
    pub(super) fn set(&mut self, now: Instant, channel: Channel, bytes: usize) {
        let since = self.remove(channel).unwrap_or(now);
        if bytes > SMALL {
            self.readers.insert(channel, (since, bytes));
            self.slowest_first.insert((since, channel));
            self.total += bytes;
        }
    }

    /// It has read something, or is gone. Gives the start of its pause.
    pub(super) fn remove(&mut self, channel: Channel) -> Option<Instant> {
        let (since, bytes) = self.readers.remove(&channel)?;
        self.slowest_first.remove(&(since, channel));
        self.total -= bytes;
        Some(since)
    }

    /// The next to be dropped, and when. One that is alone costs nobody else.
    pub(super) fn next(&self) -> Option<(Instant, Channel)> {
        let (_, patience) = PATIENCE.iter().find(|(total, _)| self.total > *total)?;
        let &(since, channel) = self.slowest_first.first().filter(|_| self.readers.len() > 1)?;
        Some((since + *patience, channel))
    }
}
