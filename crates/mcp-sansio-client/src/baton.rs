//! Who drives a session: the library's thread, or a caller that is waiting anyway.
//!
//! The I/O is done in *turns*, and whoever takes one holds the work `W` meanwhile, so there is only
//! ever one. The state says who is woken when a turn is due.
//!
//! | State | Who is woken | It changes when |
//! |---|---|---|
//! | With the library | The library's thread | A waiting caller takes the lead. |
//! | On loan, led | The leader | The leader's call ends, and the lead is vacant. |
//! | On loan, vacant | Nobody | A waiting caller takes the lead, or a turn is due that no caller is coming for. |
//!
//! A leader's runtime can stall at any moment, and nothing would tell. So a loan lapses once a whole
//! [`LEASE`] has passed with no turn. The library also takes each turn that the clock calls for,
//! whoever leads. A hosted driver is a leader that is allowed to sit idle.
//!
//! Each method only changes the state. [`Baton::tell`] then works out who has to be told.

use std::io;
use std::task::Waker;
use std::time::Duration;

use mcp_sansio::Instant;

use crate::sync::{Mutex, MutexGuard, lock, wake};

/// A stalled leader delays the others by up to twice this. While a loan lasts, the library's thread
/// wakes this often.
pub(crate) const LEASE: Duration = Duration::from_millis(5);

/// The way to the library's thread, which runs for as long as this is held.
pub(crate) trait Alarm {
    fn now(&self) -> Instant;

    /// Has that thread call [`Baton::look`] at `at`, in place of any earlier setting.
    fn set(&mut self, at: Instant);
}

pub(crate) struct Baton<W, A>(Mutex<State<W, A>>);

struct State<W, A> {
    /// `None` during a turn.
    work: Option<W>,
    rest: Rest,
    due: Option<Cause>,
    /// The library needs a turn, and a busy leader must not keep it from that.
    library_waits: bool,
    loan: Option<Loan>,
    leads_taken: u64,
    /// `None` while the session has no need of the library.
    alarm: Option<A>,
    alarm_at: Option<Instant>,
}

#[derive(Default)]
struct Loan {
    leader: Option<Leader>,
    /// When the library looks whether a turn has been taken.
    check_at: Option<Instant>,
    is_used: bool,
}

struct Leader {
    claim: Claim,
    /// `None` once it has been woken.
    waker: Option<Waker>,
    /// It has woken itself, and so is sure to come.
    is_yielding: bool,
}

/// What the work needs after a turn.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rest {
    pub(crate) until: Option<Instant>,
    /// It holds something that can make a turn due, such as a connection.
    pub(crate) is_live: bool,
}

/// One waiter's claim to the lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    /// Which lead it last took, if any.
    lead: Option<u64>,
    is_host: bool,
}

impl Claim {
    pub(crate) const CALLER: Self = Self { lead: None, is_host: false };
    pub(crate) const HOST: Self = Self { lead: None, is_host: true };
}

/// What a waiter is to do.
pub(crate) enum Part<W> {
    /// Take a turn, and then [`hand_back`](Baton::hand_back) the work.
    Turn(W),
    /// The same, but no turn is needed if the work waits on this waiter's reactor already.
    TakeOver(W),
    /// Wait to be woken for a turn.
    Lead,
    /// Leave the I/O to another.
    Follow,
}

/// How a waiter would lead.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    /// It lets other callers run before its first turn, so that their calls are written together.
    pub(crate) yields: bool,
    /// It takes the lead from a leader that is slow to come, as one in a `select!` may be.
    pub(crate) overtakes: bool,
}

/// Why a turn is due.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// A call has begun, and its caller will most likely come to wait for it.
    NewCall,
    Other,
}

impl<W, A: Alarm> Baton<W, A> {
    pub(crate) fn new(work: W) -> Self {
        Self(Mutex::new(State {
            work: Some(work),
            rest: Rest::default(),
            due: None,
            library_waits: false,
            loan: None,
            leads_taken: 0,
            alarm: None,
            alarm_at: None,
        }))
    }

    /// Sees to it that a turn is taken, and begins after this.
    ///
    /// # Errors
    /// If the library's thread is needed, and `start` fails.
    pub(crate) fn rouse(
        &self,
        cause: Cause,
        start: impl FnOnce() -> io::Result<A>,
    ) -> io::Result<()> {
        self.change(|state, _| {
            if state.alarm.is_none() {
                state.alarm = Some(start()?);
            }
            state.due = state.due.max(Some(cause));
            Ok(())
        })
    }

    /// For a caller that has just begun a call: gives the work for one turn if the lead is vacant.
    pub(crate) fn step_in(&self) -> Option<W> {
        self.change(|state, _| {
            let is_free = state.alarm.is_some() && !state.library_waits;
            state.loan.as_ref().filter(|loan| loan.leader.is_none() && is_free)?;
            state.begin_lent_turn()
        })
    }

    /// For a waiter that is being polled.
    pub(crate) fn lead(&self, claim: &mut Claim, waker: &Waker, manner: Manner) -> Part<W> {
        self.change(|state, displaced| {
            let is_new = state.leader().is_none_or(|leader| leader.claim != *claim);
            if is_new {
                if !state.has_room_for(claim, manner) {
                    return Part::Follow;
                }
                state.leads_taken += 1;
                claim.lead = Some(state.leads_taken);
            }
            let is_yielding = is_new && manner.yields;
            let leader = Leader { claim: *claim, waker: Some(waker.clone()), is_yielding };
            let before = state.loan.get_or_insert_default().leader.replace(leader);
            *displaced = before.and_then(|it| it.waker).filter(|it| is_new || !it.will_wake(waker));

            let (was_due, is_live) = (state.due.is_some(), state.alarm.is_some());
            if !(was_due || is_new && is_live) {
                return Part::Lead;
            }
            // A new leader needs the work in any case, which may be on the last one's reactor.
            state.due.get_or_insert(Cause::NewCall);
            if is_yielding || state.library_waits {
                return Part::Lead;
            }
            state
                .begin_lent_turn()
                .map_or(Part::Lead, if was_due { Part::Turn } else { Part::TakeOver })
        })
    }

    /// For a waiter that is done, or busy with something else. Says whether it was the leader.
    pub(crate) fn leave(&self, claim: &Claim) -> bool {
        let resign = |state: &mut State<W, A>, _: &mut _| {
            state.loan.as_mut()?.leader.take_if(|leader| leader.claim == *claim)
        };
        claim.lead.is_some() && self.change(resign).is_some()
    }

    /// For a thread that is going to sleep without leading: ends a loan that nobody leads.
    pub(crate) fn recall(&self) {
        self.change(|state, _| {
            if state.loan.is_some() && state.leader().is_none() && state.alarm.is_some() {
                state.due = Some(Cause::Other);
            }
        });
    }

    /// For the library's thread, when the alarm has rung. Gives the work if it is to take a turn.
    pub(crate) fn look(&self) -> Option<W> {
        self.change(|state, displaced| {
            let now = state.alarm.as_ref()?.now();
            state.alarm_at = None;
            if state.has_lapsed(now) {
                *displaced = state.loan.take().and_then(|loan| loan.leader?.waker);
                state.due = Some(Cause::Other);
            }
            state.library_waits |= state.rest.until.is_some_and(|until| until <= now);
            if !state.is_library_s_turn() {
                return None;
            }
            let work = state.work.take()?;
            (state.due, state.library_waits, state.rest.until) = (None, false, None);
            Some(work)
        })
    }

    /// `rest` is `None` if no turn was taken after all.
    pub(crate) fn hand_back(&self, work: W, rest: Option<Rest>) {
        self.change(|state, _| (state.work, state.rest) = (Some(work), rest.unwrap_or(state.rest)));
    }

    /// `change` may name a leader that it has displaced.
    fn change<R>(&self, change: impl FnOnce(&mut State<W, A>, &mut Option<Waker>) -> R) -> R {
        let (mut state, mut displaced) = (lock(&self.0), None);
        let outcome = change(&mut state, &mut displaced);
        Self::tell(state, displaced);
        outcome
    }

    fn tell(mut state: MutexGuard<'_, State<W, A>>, displaced: Option<Waker>) {
        if state.due == Some(Cause::Other) && state.leader().is_none() {
            state.loan = None;
        }
        let (leader, alarm) = (state.leader_to_wake(), state.set_alarm());
        // Wakers are an executor's code, which never runs under a lock.
        drop((state, alarm));
        if let Some(displaced) = displaced {
            wake(displaced);
        }
        if let Some(leader) = leader {
            wake(leader);
        }
    }
}

impl<W, A: Alarm> State<W, A> {
    fn leader(&self) -> Option<&Leader> {
        self.loan.as_ref()?.leader.as_ref()
    }

    fn has_room_for(&self, claim: &Claim, manner: Manner) -> bool {
        // One that has lost the lead has a long wait, and would only lose it again.
        let is_fresh = claim.lead.is_none();
        match (&self.loan, self.leader()) {
            _ if claim.is_host => true,
            (None, _) => is_fresh && self.alarm.is_some(),
            (Some(_), None) => true,
            (Some(_), Some(leader)) => {
                let is_slow = leader.waker.is_none() && !leader.is_yielding;
                is_fresh && manner.overtakes && is_slow && !leader.claim.is_host
            }
        }
    }

    /// Checks the loan if it is time to, which begins its next lease.
    fn has_lapsed(&mut self, now: Instant) -> bool {
        let Some(loan) = &mut self.loan else { return false };
        if loan.check_at.take_if(|at| *at <= now).is_none() {
            return false;
        }
        let was_used = std::mem::take(&mut loan.is_used) || self.work.is_none();
        let may_sit_idle = loan.is_hosted() && self.due.is_none();
        !was_used && !may_sit_idle
    }

    fn is_library_s_turn(&self) -> bool {
        self.library_waits || self.due.is_some() && self.loan.is_none()
    }

    fn begin_lent_turn(&mut self) -> Option<W> {
        let loan = self.loan.as_mut()?;
        let work = self.work.take()?;
        (self.due, loan.is_used) = (None, true);
        Some(work)
    }

    fn leader_to_wake(&mut self) -> Option<Waker> {
        let can_turn = self.due.is_some() && self.work.is_some() && !self.library_waits;
        self.loan.as_mut().filter(|_| can_turn)?.leader.as_mut()?.waker.take()
    }

    /// Returns the alarm if it is no longer needed.
    fn set_alarm(&mut self) -> Option<A> {
        let next_turn = match self.is_library_s_turn() {
            // The end of the turn under way will bring this round again.
            true => self.work.is_some().then_some(Instant::ZERO),
            false => self.rest.until,
        };
        let alarm = self.alarm.as_mut()?;
        let mut next_check = None;
        if let Some(loan) = &mut self.loan {
            if self.due.is_some() || loan.is_used || !loan.is_hosted() {
                loan.check_at.get_or_insert_with(|| alarm.now() + LEASE);
            }
            next_check = loan.check_at;
        }
        // An alarm that rings early costs one idle look. Moving it at every turn would cost more.
        match next_turn.into_iter().chain(next_check).min() {
            Some(at) if self.alarm_at.is_none_or(|set| at < set) => {
                alarm.set(*self.alarm_at.insert(at));
            }
            None if self.work.is_some() && !self.rest.is_live => {
                self.alarm_at = None;
                return self.alarm.take();
            }
            _ => {}
        }
        None
    }
}

impl Loan {
    fn is_hosted(&self) -> bool {
        self.leader.as_ref().is_some_and(|leader| leader.claim.is_host)
    }
}
