//! Where a call's notifications and result wait for its caller.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::task::Waker;

use mcp_sansio::{CallId, Error, ErrorKind, Event, Json, Notification};

use super::backlog::Backlog;
use super::wakers::Due;
use crate::by_id::IdMap;
use crate::io::Executor;

/// One slot for each call whose caller has yet to collect it.
pub(crate) struct Slots {
    slots: IdMap<CallId, Slot>,
    unfinished: usize,
    /// How many have a caller to wake.
    awaited: usize,
    /// The call whose caller is taking the turn, and so looks for its news without being woken.
    pub(crate) driving: Option<CallId>,
    /// Of the latest call that had one.
    latest_executor: Option<(CallId, Arc<dyn Executor>)>,
    max_notes: usize,
}

#[derive(Default)]
struct Slot {
    /// Most calls have none.
    notes: Option<Box<Backlog<Event>>>,
    result: Option<Result<Json, Error>>,
    caller: Option<Waker>,
    executor: Option<Arc<dyn Executor>>,
}

/// The next thing that has come for a call.
#[derive(Debug)]
pub(crate) enum News {
    /// With whether the client has other calls.
    Nothing {
        in_company: bool,
    },
    /// With whether the call has since timed out or been cancelled.
    Note {
        note: Box<Event>,
        was_cut_short: bool,
    },
    Result(Result<Json, Error>),
}

impl Slots {
    pub(crate) fn new(max_notes: usize) -> Self {
        let (slots, unfinished, awaited, driving, latest_executor) = Default::default();
        Self { slots, unfinished, awaited, driving, latest_executor, max_notes }
    }

    pub(crate) fn open(&mut self, call: CallId, executor: Option<Arc<dyn Executor>>) {
        if let Some(executor) = &executor {
            self.latest_executor = Some((call, Arc::clone(executor)));
        }
        self.slots.insert(call, Slot { executor, ..Slot::default() });
        self.unfinished += 1;
    }

    pub(crate) fn set_executor(&mut self, call: CallId, executor: Option<Arc<dyn Executor>>) {
        self.slots.entry(call).and_modify(|slot| slot.executor = executor);
    }

    /// Where the user's async code is to run for `call`. If that is not known, then for the latest
    /// call that is under way, since its runtime is the likeliest to be running.
    pub(crate) fn executor(&self, call: Option<CallId>) -> Option<Arc<dyn Executor>> {
        let (latest_call, latest_executor) = self.latest_executor.as_ref()?;
        // Each HTTP request may ask, so the usual case must not cost a look at every call.
        let call = call.or_else(|| self.is_unfinished(*latest_call).then_some(*latest_call));
        let under_way =
            self.slots.iter().filter(|(_, it)| it.result.is_none() && it.executor.is_some());
        let latest = || under_way.max_by_key(|&(&call, _)| call).map(|(_, slot)| slot);
        let slot = call.and_then(|call| self.slots.get(&call)).or_else(latest);
        slot.map_or_else(|| Some(Arc::clone(latest_executor)), |slot| slot.executor.clone())
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn has_unfinished(&self) -> bool {
        self.unfinished > 0
    }

    pub(crate) fn is_unfinished(&self, call: CallId) -> bool {
        self.slots.get(&call).is_some_and(|slot| slot.result.is_none())
    }

    /// Gives the notification back if it has no call to go to.
    pub(super) fn notify(&mut self, note: Notification, due: &mut Due) -> Option<Notification> {
        let Some(slot) = note.call().and_then(|call| self.slots.get_mut(&call)) else {
            return Some(note);
        };
        if self.driving != note.call() {
            self.awaited -= usize::from(due.wake(&mut slot.caller));
        }
        slot.notes.get_or_insert_default().push(Event::Notification(note), self.max_notes);
        None
    }

    pub(super) fn finish(&mut self, call: CallId, result: Result<Json, Error>, due: &mut Due) {
        let Some(slot) = self.slots.get_mut(&call) else { return };
        self.unfinished -= usize::from(slot.result.replace(result).is_none());
        if self.driving != Some(call) {
            self.awaited -= usize::from(due.wake(&mut slot.caller));
        }
    }

    /// Wakes one caller that has no news, so that it can take the lead.
    pub(crate) fn wake_any(&mut self, due: &mut Due) {
        if self.awaited > 0 && self.slots.values_mut().any(|slot| due.wake(&mut slot.caller)) {
            self.awaited -= 1;
        }
    }

    /// The slot goes with the result, which comes after the notifications.
    #[inline]
    pub(super) fn collect(&mut self, call: CallId, waker: &Waker, due: &mut Due) -> News {
        let in_company = self.slots.len() > 1;
        let Entry::Occupied(mut entry) = self.slots.entry(call) else {
            return News::Nothing { in_company };
        };
        let slot = entry.get_mut();
        if let Some(note) = slot.notes.as_mut().and_then(Iterator::next) {
            let was_cut_short = matches!(&slot.result, Some(Err(error))
                if matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Cancelled));
            return News::Note { note: Box::new(note), was_cut_short };
        }
        if let Some(result) = slot.result.take() {
            self.awaited -= usize::from(entry.remove().caller.is_some());
            return News::Result(result);
        }
        self.awaited += usize::from(slot.caller.is_none());
        due.register(&mut slot.caller, waker);
        News::Nothing { in_company }
    }

    /// Gives the notifications that the call never took.
    pub(crate) fn remove(&mut self, call: CallId, due: &mut Due) -> Option<Box<Backlog<Event>>> {
        let mut slot = self.slots.remove(&call)?;
        self.unfinished -= usize::from(slot.result.is_none());
        self.awaited -= usize::from(due.wake(&mut slot.caller));
        slot.notes
    }
}
