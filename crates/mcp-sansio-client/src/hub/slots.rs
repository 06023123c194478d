//! Where a call's notifications and result wait for its caller.

use std::collections::hash_map::Entry;
use std::mem;
use std::task::Waker;

use mcp_sansio::{CallId, Error, Event, Json, Notification};

use super::backlog::Backlog;
use super::wakers::Due;
use crate::by_id::IdMap;

/// One slot for each call whose caller has yet to collect it.
#[derive(Debug)]
pub(crate) struct Slots {
    slots: IdMap<CallId, Slot>,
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
    /// Most calls have none.
    pub(crate) notes: Option<Box<Backlog<Event>>>,
    pub(crate) result: Option<Result<Json, Error>>,
}

impl Slots {
    pub(crate) fn new(max_notes: usize) -> Self {
        Self { slots: IdMap::default(), unfinished: 0, max_notes }
    }

    pub(crate) fn open(&mut self, call: CallId) {
        self.slots.insert(call, Slot::default());
        self.unfinished += 1;
    }

    pub(crate) fn unfinished_count(&self) -> usize {
        self.unfinished
    }

    pub(crate) fn is_unfinished(&self, call: CallId) -> bool {
        self.slots.get(&call).is_some_and(|slot| slot.news.result.is_none())
    }

    /// Gives the notification back if it has no call to go to.
    pub(crate) fn notify(&mut self, note: Notification, due: &mut Due) -> Option<Notification> {
        let Some(slot) = note.call().and_then(|call| self.slots.get_mut(&call)) else {
            return Some(note);
        };
        slot.news.notes.get_or_insert_default().push(Event::Notification(note), self.max_notes);
        due.wake(&mut slot.caller);
        None
    }

    /// Replaces any result that the call has already. Says whether that wakes its caller.
    pub(crate) fn finish(
        &mut self,
        call: CallId,
        result: Result<Json, Error>,
        due: &mut Due,
    ) -> bool {
        let Some(slot) = self.slots.get_mut(&call) else { return false };
        self.unfinished -= usize::from(slot.news.result.replace(result).is_none());
        let is_awaited = slot.caller.is_some();
        due.wake(&mut slot.caller);
        is_awaited
    }

    pub(crate) fn error(&self, call: CallId) -> Option<&Error> {
        self.slots.get(&call)?.news.result.as_ref()?.as_ref().err()
    }

    /// Takes the call's news. The slot goes with the result.
    #[inline]
    pub(super) fn collect(&mut self, call: CallId, waker: &Waker, due: &mut Due) -> News {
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
