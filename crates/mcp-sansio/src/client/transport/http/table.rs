//! Every exchange under way, found by its key, its channel, its deadline or its place in the queue.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::mem;

use super::exchange::{Exchange, Key, Status};
use crate::base::{Instant, Table, Timer, Timers};
use crate::client::outgoing::LinkId;
use crate::io::Channel;

/// Each reply takes a connection, so a server that asks much at once gets its replies in turn.
const MAX_REPLIES_OUT: usize = 64;
/// How many responses that nobody needs may be read to their end, to save their connections.
const MAX_LINGERING: usize = 256;

/// An exchange changes only inside [`change`](Self::change), which then brings the indexes in step.
#[derive(Default)]
pub(super) struct Exchanges {
    entries: BTreeMap<Key, Box<Entry>>,
    indexes: Indexes,
}

struct Entry {
    exchange: Exchange,
    /// What the indexes say of it.
    status: Status,
    timer: Timer,
}

#[derive(Default)]
struct Indexes {
    queued: BTreeSet<Key>,
    awaiting_turn: BTreeSet<Key>,
    channels: Table<Channel, Key>,
    timers: Timers<Key>,
    /// How many exchanges keep each link in use.
    users: Table<LinkId, usize>,
    calls_out: usize,
    replies_out: usize,
    lingering: usize,
    skipping: usize,
    has_new_request: bool,
}

impl Exchanges {
    pub(super) fn get(&self, key: Key) -> Option<&Exchange> {
        self.entries.get(&key).map(|entry| &entry.exchange)
    }

    pub(super) fn on_channel(&self, channel: Channel) -> Option<Key> {
        self.indexes.channels.get(channel).copied()
    }

    pub(super) fn channels(&self) -> Vec<Channel> {
        self.indexes.channels.iter().map(|(channel, _)| channel).collect()
    }

    pub(super) fn insert(&mut self, exchange: Exchange) {
        let key = exchange.key();
        let mut entry =
            Box::new(Entry { exchange, status: Status::default(), timer: Timer::default() });
        self.indexes.update(key, &mut entry);
        self.entries.insert(key, entry);
        self.give_turns();
    }

    /// Lets an exchange change, and removes it if it is then over.
    #[inline]
    pub(super) fn change<T>(
        &mut self,
        key: Key,
        change: impl FnOnce(&mut Exchange) -> T,
    ) -> Option<T> {
        let entry = self.entries.get_mut(&key)?;
        let outcome = change(&mut entry.exchange);
        self.indexes.update(key, entry);
        if entry.exchange.is_over() {
            self.entries.remove(&key);
            self.give_turns();
        }
        Some(outcome)
    }

    fn give_turns(&mut self) {
        while self.indexes.replies_out < MAX_REPLIES_OUT
            && let Some(&key) = self.indexes.awaiting_turn.first()
            && let Some(entry) = self.entries.get_mut(&key)
        {
            entry.exchange.take_turn();
            self.indexes.update(key, entry);
        }
    }

    /// The exchange whose request goes next. While a credential is awaited, only a `DELETE` can.
    pub(super) fn next_queued(&self, awaits_credential: bool) -> Option<Key> {
        let first = *self.indexes.queued.first()?;
        if awaits_credential {
            return Some(first).filter(|key| !key.needs_credential());
        } else if self.indexes.skipping == 0 {
            return Some(first);
        }
        // A response would be lost on a stream that is inside a message which may never end.
        let is_skipping = |link| self.get(Key::Events(link)).is_some_and(Exchange::is_skipping);
        let mut queued = self.indexes.queued.iter().copied();
        queued.find(|&key| !self.get(key).is_some_and(|exchange| is_skipping(exchange.link())))
    }

    pub(super) fn needing_credential(&self) -> impl Iterator<Item = Key> {
        self.indexes.queued.iter().copied().filter(|key| key.needs_credential())
    }

    pub(super) fn awaiting_scope(&self) -> Vec<Key> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.exchange.awaits_scope())
            .map(|(key, _)| *key)
            .collect()
    }

    /// Whether a request that needs a credential has been queued since this was last asked.
    pub(super) fn take_has_new_request(&mut self) -> bool {
        mem::take(&mut self.indexes.has_new_request)
    }

    /// Replies that await their turn come first, so that stopping the others gives none of them one.
    pub(super) fn posts(&self) -> Vec<Key> {
        let waiting = &self.indexes.awaiting_turn;
        let others =
            self.entries.keys().filter(|key| matches!(key, Key::Post(_)) && !waiting.contains(key));
        waiting.iter().chain(others).copied().collect()
    }

    pub(super) fn uses(&self, link: LinkId) -> bool {
        self.indexes.users.get(link).is_some()
    }

    pub(super) fn calls_out(&self) -> usize {
        self.indexes.calls_out
    }

    pub(super) fn has_room_to_linger(&self) -> bool {
        self.indexes.lingering < MAX_LINGERING
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.indexes.timers.next()
    }

    pub(super) fn first_due(&self, now: Instant) -> Option<Key> {
        self.indexes.timers.first_due(now)
    }
}

impl Indexes {
    fn update(&mut self, key: Key, entry: &mut Entry) {
        let new = entry.exchange.status();
        if new == entry.status {
            return;
        }
        let old = mem::replace(&mut entry.status, new);
        self.timers.set(key, &mut entry.timer, new.deadline);
        for (set, was_in, is_in) in [
            (&mut self.queued, old.is_queued, new.is_queued),
            (&mut self.awaiting_turn, old.awaits_turn, new.awaits_turn),
        ] {
            if was_in != is_in {
                _ = if is_in { set.insert(key) } else { set.remove(&key) };
            }
        }
        if old.channel != new.channel {
            old.channel.into_iter().for_each(|channel| _ = self.channels.remove(channel));
            new.channel.into_iter().for_each(|channel| self.channels.insert(channel, key));
        }
        let recount =
            |count: usize, was: bool, is: bool| count + usize::from(is) - usize::from(was);
        if old.keeps_link != new.keeps_link {
            let link = entry.exchange.link();
            match self.users.get_mut(link) {
                None => self.users.insert(link, 1),
                Some(1) if old.keeps_link => _ = self.users.remove(link),
                Some(users) => *users = recount(*users, old.keeps_link, new.keeps_link),
            }
        }
        self.calls_out = recount(self.calls_out, old.takes_room, new.takes_room);
        self.replies_out = recount(self.replies_out, old.has_turn, new.has_turn);
        self.lingering = recount(self.lingering, old.is_lingering, new.is_lingering);
        self.skipping = recount(self.skipping, old.is_skipping, new.is_skipping);
        self.has_new_request |= new.is_queued && !old.is_queued && key.needs_credential();
    }
}
