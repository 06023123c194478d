//! Every call that has not ended, found by its id, by its request's id, or by its deadline.

use alloc::vec::Vec;
use core::mem;

use super::call::{Call, Lane, Owner, Phase, Sent};
use super::queue::{Queue, Ticket};
use crate::base::{Instant, Table, Timer, Timers};
use crate::client::clock::{Clock, Expiry};
use crate::client::event::CallId;
use crate::client::outgoing::{LinkId, MessageId};

/// Phases and clocks change only through the table, which keeps its indexes in step.
#[derive(Default)]
pub(super) struct CallTable {
    entries: Table<CallId, Entry>,
    /// By lane.
    waiting: [Table<CallId, ()>; 3],
    pub(super) queue: Queue,
    by_message: Table<MessageId, CallId>,
    timers: Timers<CallId>,
    /// How many of the calls are the host's, and the bytes of their parameters.
    host_calls: usize,
    host_bytes: usize,
}

struct Entry {
    call: Call,
    phase: Phase,
    clock: Clock,
    timer: Timer,
    /// From when it last began to wait.
    ticket: Ticket,
}

impl CallTable {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn host_calls(&self) -> usize {
        self.host_calls
    }

    pub(super) fn host_bytes(&self) -> usize {
        self.host_bytes
    }

    /// Adds a call, as waiting.
    #[inline]
    pub(super) fn insert(&mut self, id: CallId, call: Call, clock: Clock) {
        if call.owner == Owner::Host {
            self.host_calls += 1;
            self.host_bytes += call.params.len();
        }
        let mut timer = Timer::default();
        self.timers.set(id, &mut timer, clock.due());
        self.waiting[call.lane as usize].insert(id, ());
        let ticket = self.queue.ticket();
        self.entries.insert(id, Entry { call, phase: Phase::Waiting, clock, timer, ticket });
    }

    /// Takes a call out. That can be done only once, which is what makes a call end exactly once.
    #[inline]
    pub(super) fn remove(&mut self, id: CallId, last_use: impl FnOnce(&mut Call, Phase)) {
        let removed = self.entries.remove_with(id, |Entry { call, phase, timer, .. }| {
            self.timers.set(id, timer, None);
            if call.owner == Owner::Host {
                self.host_calls -= 1;
                self.host_bytes -= call.params.len();
            }
            last_use(call, *phase);
            (call.lane, *phase)
        });
        if let Some((lane, phase)) = removed {
            self.unindex(id, lane, phase);
        }
    }

    pub(super) fn get(&self, id: CallId) -> Option<&Call> {
        self.entries.get(id).map(|entry| &entry.call)
    }

    pub(super) fn get_mut(&mut self, id: CallId) -> Option<&mut Call> {
        self.entries.get_mut(id).map(|entry| &mut entry.call)
    }

    pub(super) fn phase(&self, id: CallId) -> Option<Phase> {
        self.entries.get(id).map(|entry| entry.phase)
    }

    pub(super) fn sent(&self, id: CallId) -> Option<Sent> {
        if let Phase::Sent(sent) = self.phase(id)? { Some(sent) } else { None }
    }

    pub(super) fn clock(&self, id: CallId) -> Option<&Clock> {
        self.entries.get(id).map(|entry| &entry.clock)
    }

    pub(super) fn by_message(&self, message: MessageId) -> Option<CallId> {
        self.by_message.get(message).copied()
    }

    pub(super) fn requests(&self) -> impl Iterator<Item = MessageId> {
        self.by_message.iter().map(|(message, _)| message)
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.waiting.iter().any(|waiting| !waiting.is_empty())
    }

    /// The oldest call that is waiting, in any lane up to this one.
    pub(super) fn next_waiting(&self, last: Lane) -> Option<CallId> {
        let queues = &self.waiting[..=last as usize];
        queues.iter().filter_map(|waiting| Some(waiting.first()?.0)).min()
    }

    /// In the order of their ids.
    pub(super) fn iter(&self) -> impl Iterator<Item = (CallId, &Call, Phase)> {
        self.entries.iter().map(|(id, entry)| (id, &entry.call, entry.phase))
    }

    pub(super) fn select(&self, wanted: impl Fn(&Call, Phase) -> bool) -> Vec<CallId> {
        self.entries.select(&|entry| wanted(&entry.call, entry.phase))
    }

    /// The calls whose requests are out on a link.
    pub(super) fn sent_on(&self, link: LinkId) -> impl Iterator<Item = (CallId, &Call, Sent)> {
        self.iter().filter_map(move |(id, call, phase)| match phase {
            Phase::Sent(sent) if sent.link == link => Some((id, call, sent)),
            _ => None,
        })
    }

    /// Moves a call on. Its alarm and its provisional outcome belonged to the phase that it leaves.
    pub(super) fn set_phase(&mut self, id: CallId, phase: Phase) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        let old = mem::replace(&mut entry.phase, phase);
        entry.call.provisional = None;
        if old != Phase::Waiting {
            entry.ticket = self.queue.ticket();
        }
        if entry.clock.clear_alarm() {
            self.timers.set(id, &mut entry.timer, entry.clock.due());
        }
        let lane = entry.call.lane;
        self.unindex(id, lane, old);
        match phase {
            Phase::Waiting => self.waiting[lane as usize].insert(id, ()),
            Phase::Sent(sent) => self.by_message.insert(sent.message, id),
            Phase::Paused | Phase::AwaitingCatalog => {}
        }
    }

    /// Ends the call's current request, and says how that had been sent.
    pub(super) fn unsend(&mut self, id: CallId) -> Option<Sent> {
        let sent = self.sent(id)?;
        self.set_phase(id, Phase::Paused);
        Some(sent)
    }

    pub(super) fn adjust_clock(&mut self, id: CallId, change: impl FnOnce(&mut Clock)) {
        if let Some(entry) = self.entries.get_mut(id) {
            change(&mut entry.clock);
            self.timers.set(id, &mut entry.timer, entry.clock.due());
        }
    }

    /// Counts the queue's last move as the progress of a call that is in it. Says whether that was news.
    pub(super) fn catch_up(&mut self, id: CallId) -> bool {
        let mut is_news = false;
        if let Some(at) = self.ticket(id).and_then(|ticket| self.queue.last_move(ticket)) {
            self.adjust_clock(id, |clock| is_news = clock.catch_up(at));
        }
        is_news
    }

    /// A waiting call's turn has come. If it had to queue, its idle limit starts afresh.
    #[inline]
    pub(super) fn take_turn(&mut self, id: CallId, now: Instant) {
        if self.queue.has_ever_stopped()
            && self.ticket(id).is_some_and(|ticket| self.queue.has_stopped(ticket))
        {
            self.adjust_clock(id, |clock| clock.progress(now));
        }
    }

    fn ticket(&self, id: CallId) -> Option<Ticket> {
        self.entries.get(id).filter(|entry| entry.phase == Phase::Waiting).map(|entry| entry.ticket)
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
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
    fn unindex(&mut self, id: CallId, lane: Lane, phase: Phase) {
        match phase {
            Phase::Waiting => drop(self.waiting[lane as usize].remove(id)),
            Phase::Sent(sent) => drop(self.by_message.remove(sent.message)),
            Phase::Paused | Phase::AwaitingCatalog => {}
        }
    }
}
