//! The engine itself: the virtual clock, what is due when, and the faults that lie in wait.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use mcp_sansio::Instant;

use super::facts::{Fact, Meaning};
use super::faults::{Aim, Chatter, Fault, Trap};
use super::habits::Habits;
use super::message::Message;
use super::net::{Net, WireId};
use super::script::Script;
use super::state::State;
use super::visit::Visit;
use super::work::Tag;
use crate::transport::Signal;

pub struct Engine<S: Script> {
    /// The owner moves it on.
    pub now: Instant,
    pub habits: Habits,
    pub script: S,
    pub net: Net,
    pub server: State,
    pub traps: Vec<Trap>,
    /// The faults have stopped.
    pub calm: bool,
    /// The owner takes them, oldest first.
    pub facts: VecDeque<Fact>,
    agenda: BTreeMap<(Instant, usize), Happening<S::Alarm>>,
    scheduled: usize,
}

pub enum Happening<A> {
    /// For the owner to pass on to the client.
    Deliver(WireId, Signal, Option<Meaning>),
    Alarm(A),
    /// A process reads a line.
    Line(WireId, Box<Message>, Option<Fault>),
    Visit(Box<Visit>, Option<Fault>),
    Job(usize),
    Chatter(usize, Chatter, u8),
}

impl<S: Script> Engine<S> {
    /// `noise` seeds latencies and the cutting of bytes into chunks. Zero is a steady network.
    pub fn new(habits: Habits, noise: u64, script: S) -> Self {
        Self {
            now: Instant::ZERO,
            server: State::new(habits.era),
            habits,
            script,
            net: Net::new(noise),
            traps: Vec::new(),
            calm: false,
            facts: VecDeque::new(),
            agenda: BTreeMap::new(),
            scheduled: 0,
        }
    }

    pub(super) fn note(&mut self, fact: Fact) {
        self.facts.push_back(fact);
    }

    pub(super) fn schedule(&mut self, at: Instant, happening: Happening<S::Alarm>) {
        self.scheduled += 1;
        self.agenda.insert((at, self.scheduled), happening);
    }

    pub fn after(&mut self, delay: Duration, happening: Happening<S::Alarm>) {
        self.schedule(self.now + delay, happening);
    }

    pub fn next_time(&self) -> Option<Instant> {
        self.agenda.first_key_value().map(|(&(at, _), _)| at)
    }

    /// Takes the first of what is due by `end`.
    pub fn take_due(&mut self, end: Instant) -> Option<(Instant, Happening<S::Alarm>)> {
        let next = self.agenda.first_entry().filter(|next| next.key().0 <= end)?;
        Some((next.key().0, next.remove()))
    }

    /// Does what happens in the server. The rest is the owner's.
    pub fn happen(&mut self, happening: Happening<S::Alarm>) {
        match happening {
            Happening::Line(wire, message, fault) => self.read_line(wire, &message, fault),
            Happening::Visit(visit, fault) => self.arrive(*visit, fault),
            Happening::Job(job) => self.work(job),
            Happening::Chatter(stream, chatter, left) => self.chatter(stream, chatter, left),
            Happening::Deliver(..) | Happening::Alarm(_) => {}
        }
    }

    /// The fault that awaits a request of this kind and method, if any.
    pub fn spring(&mut self, aim: Aim, method: &str, tag: Option<Tag>) -> Option<Fault> {
        let is_set = |trap: &&mut Trap| trap.times != Some(0) && trap.aim.covers(aim, method);
        let mut due = None;
        for trap in self.traps.iter_mut().filter(is_set) {
            match trap.spares {
                0 => due = due.or(Some(trap)),
                _ => trap.spares -= 1,
            }
        }
        let trap = due?;
        trap.times = trap.times.map(|times| times - 1);
        let fault = trap.fault.clone();
        self.note(Fact::Struck(aim, tag, fault.clone()));
        Some(fault)
    }

    /// What has struck already takes its course.
    pub fn stop_faults(&mut self) {
        self.calm = true;
        self.traps.clear();
        self.server.queue.iter_mut().for_each(|(_, fault)| *fault = None);
        self.server.down_until = Instant::ZERO;
    }
}
