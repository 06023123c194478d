//! Where a call's notifications and result wait for its caller.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasherDefault, Hasher};
use std::mem;
use std::task::Waker;

use mcp_sansio::{CallId, Error, Event, Json, Notification};

use super::backlog::Backlog;
use super::wakers::Due;

/// One slot for each call whose caller has yet to collect it.
#[derive(Debug)]
pub(crate) struct Slots {
    slots: HashMap<CallId, Slot, BuildHasherDefault<CounterHasher>>,
    unfinished: usize,
    max_notes: usize,
}

#[derive(Debug, Default)]
struct Slot {
    news: News,
    caller: Option<Waker>,
}

/// What has come for a call since its caller last looked.
#[derive(Debug, Default)]
pub(crate) struct News {
    pub(crate) notes: Backlog<Event>,
    pub(crate) result: Option<Result<Json, Error>>,
}

impl Slots {
    pub(crate) fn new(max_notes: usize) -> Self {
        Self { slots: HashMap::default(), unfinished: 0, max_notes }
    }

    pub(crate) fn open(&mut self, call: CallId) {
        self.slots.insert(call, Slot::default());
        self.unfinished += 1;
    }

    pub(crate) fn any_unfinished(&self) -> bool {
        self.unfinished > 0
    }

    pub(crate) fn is_unfinished(&self, call: CallId) -> bool {
        self.slots.get(&call).is_some_and(|slot| slot.news.result.is_none())
    }

    /// Oldest first.
    pub(crate) fn unfinished(&self) -> Vec<CallId> {
        let mut calls: Vec<_> = self.slots.keys().copied().collect();
        calls.retain(|&call| self.is_unfinished(call));
        calls.sort_unstable();
        calls
    }

    /// Gives the notification back if it has no call to go to.
    pub(crate) fn notify(&mut self, note: Notification, due: &mut Due) -> Option<Notification> {
        let Some(slot) = note.call().and_then(|call| self.slots.get_mut(&call)) else {
            return Some(note);
        };
        slot.news.notes.push(Event::Notification(note), self.max_notes);
        due.wake(&mut slot.caller);
        None
    }

    /// Replaces any result that the call has already.
    pub(crate) fn finish(&mut self, call: CallId, result: Result<Json, Error>, due: &mut Due) {
        if let Some(slot) = self.slots.get_mut(&call) {
            self.unfinished -= usize::from(slot.news.result.replace(result).is_none());
            due.wake(&mut slot.caller);
        }
    }

    pub(crate) fn error(&self, call: CallId) -> Option<&Error> {
        self.slots.get(&call)?.news.result.as_ref()?.as_ref().err()
    }

    /// Takes the call's news. The slot goes with the result.
    pub(crate) fn collect(&mut self, call: CallId, waker: &Waker, due: &mut Due) -> News {
        match self.slots.entry(call) {
            Entry::Occupied(slot) if slot.get().news.result.is_some() => slot.remove().news,
            Entry::Occupied(slot) => {
                let slot = slot.into_mut();
                due.register(&mut slot.caller, waker);
                mem::take(&mut slot.news)
            }
            Entry::Vacant(_) => News::default(),
        }
    }

    pub(crate) fn remove(&mut self, call: CallId, due: &mut Due) -> News {
        let Some(mut slot) = self.slots.remove(&call) else { return News::default() };
        self.unfinished -= usize::from(slot.news.result.is_none());
        due.wake(&mut slot.caller);
        slot.news
    }
}

/// Call ids are the core's own counter, which no peer can steer, so one multiplication spreads them.
#[derive(Debug, Default)]
struct CounterHasher(u64);

impl Hasher for CounterHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, number: u64) {
        self.0 = (self.0 ^ number).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
