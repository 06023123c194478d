//! The call table: every call that has not ended, found by its id, its wire id or its deadline.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::vec::Vec;

use super::clock::{Clock, Expiry};
use super::listing::Listing;
use super::rounds::Round;
use super::tasks::Task;
use crate::request::Options;
use crate::table::Table;
use crate::timers::{Timer, Timers};
use crate::transport::{Link, Ticket};
use crate::wire::{Params, Response};
use crate::{CallId, Error, Instant};

pub(super) struct Call {
    pub(super) owner: Owner,
    pub(super) method: Cow<'static, str>,
    pub(super) params: Params,
    pub(super) options: Options,
    pub(super) flow: Flow,
    /// Some earlier request of this call was not refused, so the call is never "not run" again.
    pub(super) may_have_run: bool,
    pub(super) retries: Retries,
    /// How often the server has asked for input.
    pub(super) rounds: usize,
    /// How the call goes on when its alarm rings, if no response has come by then.
    pub(super) last_resort: Option<Box<Result<Response, Error>>>,
    phase: Phase,
    clock: Clock,
    timer: Timer,
}

/// Who gets the outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Host,
    HealthCheck,
    Catalog,
    Subscription(CallId),
}

/// What the call's next request adds to its first, or sends in its place.
pub(super) enum Flow {
    /// It sends nothing, and ends as soon as there is a connection.
    Connect,
    Plain,
    /// It asks a 2025-11-25 server to make a task of it.
    TaskWanted,
    Listing(Box<Listing>),
    Round(Box<Round>),
    Task(Box<Task>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// To be sent as soon as there is a healthy connection.
    Waiting,
    Sent(Sent),
    /// Waiting for an answer, the catalog, or its alarm.
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sent {
    pub(super) ticket: Ticket,
    pub(super) link: Link,
    pub(super) modern: bool,
    /// How many messages the session had heard by then.
    pub(super) heard: u64,
}

/// Each reason to send a request again holds once, which bounds every retry loop.
#[derive(Clone, Copy, Debug)]
pub(super) enum Retry {
    /// It never left a link that was lost.
    Unsent,
    /// The session or the revision that it named was refused.
    Refused,
    /// It is harmless to repeat, and its stream was lost.
    Lost,
    /// It waited for the tool's schema, or was refused for want of it.
    Catalog,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Retries(u8);

impl Retries {
    /// Uses the retry up. Says whether it was still there.
    pub(super) fn take(&mut self, retry: Retry) -> bool {
        let before = self.0;
        self.0 |= 1 << retry as u8;
        self.0 != before
    }
}

impl Call {
    pub(super) fn new(
        owner: Owner,
        method: Cow<'static, str>,
        params: Params,
        options: Options,
        flow: Flow,
        clock: Clock,
    ) -> Self {
        Self {
            owner,
            method,
            params,
            options,
            flow,
            may_have_run: false,
            retries: Retries::default(),
            rounds: 0,
            last_resort: None,
            phase: Phase::Paused,
            clock,
            timer: Timer::default(),
        }
    }

    pub(super) fn phase(&self) -> Phase {
        self.phase
    }

    pub(super) fn is_held(&self) -> bool {
        self.clock.is_held()
    }

    pub(super) fn sent(&self) -> Option<Sent> {
        if let Phase::Sent(sent) = self.phase { Some(sent) } else { None }
    }
}

/// Phases and clocks change only through the table, which keeps its indexes in step.
pub(super) struct Calls {
    calls: Table<Call>,
    waiting: Table<()>,
    by_ticket: Table<CallId>,
    timers: Timers<CallId>,
    /// Requests that nobody waits for, whose results are no surprise.
    expected_strays: Table<()>,
    load: (usize, usize),
    last_id: u64,
    last_ticket: Ticket,
}

impl Calls {
    pub(super) fn new() -> Self {
        Self {
            calls: Table::default(),
            waiting: Table::default(),
            by_ticket: Table::default(),
            timers: Timers::new(),
            expected_strays: Table::default(),
            load: (0, 0),
            last_id: 0,
            last_ticket: 0,
        }
    }

    pub(super) fn new_id(&mut self) -> CallId {
        self.last_id += 1;
        CallId(self.last_id)
    }

    pub(super) fn new_ticket(&mut self) -> Ticket {
        self.last_ticket += 1;
        self.last_ticket
    }

    pub(super) fn last_ticket(&self) -> Ticket {
        self.last_ticket
    }

    pub(super) fn was_issued(&self, ticket: Ticket) -> bool {
        (1..=self.last_ticket).contains(&ticket)
    }

    pub(super) fn expect_stray(&mut self, ticket: Ticket) {
        const REMEMBERED: usize = 64;
        self.expected_strays.insert(ticket, ());
        if self.expected_strays.len() > REMEMBERED {
            self.expected_strays.pop_first();
        }
    }

    pub(super) fn take_expected_stray(&mut self, ticket: Ticket) -> bool {
        self.expected_strays.remove(ticket).is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.calls.len()
    }

    /// How many calls the host has under way, and how many bytes of parameters they hold.
    pub(super) fn load(&self) -> (usize, usize) {
        self.load
    }

    /// Adds a call, as waiting.
    #[inline]
    pub(super) fn insert(&mut self, id: CallId, mut call: Call) {
        call.phase = Phase::Waiting;
        self.waiting.insert(id.0, ());
        if call.owner == Owner::Host {
            self.load = (self.load.0 + 1, self.load.1 + call.params.len());
        }
        self.timers.set(id, &mut call.timer, call.clock.due());
        self.calls.insert(id.0, call);
    }

    /// Takes a call out. Only one caller can, which is what makes a call end exactly once.
    #[inline]
    pub(super) fn remove(&mut self, id: CallId) -> Option<Call> {
        let mut call = self.calls.remove(id.0)?;
        self.unindex(id, call.phase);
        if call.owner == Owner::Host {
            self.load = (self.load.0 - 1, self.load.1 - call.params.len());
        }
        self.timers.set(id, &mut call.timer, None);
        Some(call)
    }

    pub(super) fn get(&self, id: CallId) -> Option<&Call> {
        self.calls.get(id.0)
    }

    pub(super) fn get_mut(&mut self, id: CallId) -> Option<&mut Call> {
        self.calls.get_mut(id.0)
    }

    pub(super) fn by_ticket(&self, ticket: Ticket) -> Option<CallId> {
        self.by_ticket.get(ticket).copied()
    }

    /// The oldest call that is waiting.
    pub(super) fn next_waiting(&self) -> Option<CallId> {
        self.waiting.first().map(|(id, ())| CallId(id))
    }

    pub(super) fn any(&self, wanted: impl Fn(&Call) -> bool) -> bool {
        self.calls.iter().any(|(_, call)| wanted(call))
    }

    /// In order of their ids.
    pub(super) fn select(&self, wanted: impl Fn(&Call) -> bool) -> Vec<CallId> {
        self.calls.iter().filter(|(_, call)| wanted(call)).map(|(id, _)| CallId(id)).collect()
    }

    /// Moves a call on. Its alarm and last resort belonged to the phase that it leaves.
    pub(super) fn set_phase(&mut self, id: CallId, phase: Phase) {
        let Some(call) = self.calls.get_mut(id.0) else { return };
        let old = core::mem::replace(&mut call.phase, phase);
        call.last_resort = None;
        if call.clock.clear_alarm() {
            self.timers.set(id, &mut call.timer, call.clock.due());
        }
        self.unindex(id, old);
        match phase {
            Phase::Waiting => self.waiting.insert(id.0, ()),
            Phase::Sent(sent) => self.by_ticket.insert(sent.ticket, id),
            Phase::Paused => {}
        }
    }

    pub(super) fn adjust_clock(&mut self, id: CallId, change: impl FnOnce(&mut Clock)) {
        if let Some(call) = self.calls.get_mut(id.0) {
            change(&mut call.clock);
            self.timers.set(id, &mut call.timer, call.clock.due());
        }
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.timers.next()
    }

    /// A call of which a limit has run out or the alarm rings.
    #[inline]
    pub(super) fn pop_expired(&mut self, now: Instant) -> Option<(CallId, Expiry)> {
        let id = self.timers.first_due(now)?;
        let mut expiry = None;
        self.adjust_clock(id, |clock| expiry = clock.expiry(now));
        Some((id, expiry?))
    }

    #[inline]
    fn unindex(&mut self, id: CallId, phase: Phase) {
        match phase {
            Phase::Waiting => drop(self.waiting.remove(id.0)),
            Phase::Sent(sent) => drop(self.by_ticket.remove(sent.ticket)),
            Phase::Paused => {}
        }
    }
}
