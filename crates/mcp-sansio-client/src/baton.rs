//! Who drives a session: the library's thread, or a caller that is waiting anyway.
//!
//! The I/O is done in *turns*, and whoever takes one holds the work `W` meanwhile, so there is only
//! ever one. The state says who is woken when a turn is due.
//!
//! | State | Who is woken | It changes when |
//! |---|---|---|
//! | With the library | The library's thread | A waiting caller takes the lead. |
//! | On loan, led | The leader | The leader's call ends, and the lead is vacant. |
//! | On loan, vacant | Nobody, if a caller is about to come. Else the loan ends. | A waiting caller takes the lead. |
//!
//! A leader's runtime can stall at any moment, and nothing would tell. So a loan lapses once a whole
//! [`LEASE`] has passed with no turn. The library also takes each turn that the clock calls for,
//! whoever leads. A hosted driver is a leader that is allowed to sit idle.

use std::io;
use std::task::Waker;
use std::time::Duration;

use mcp_sansio::Instant;

use crate::sync::{Mutex, lock};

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
    is_due: bool,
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
    /// Wait to be woken for a turn.
    Lead,
    /// Leave the I/O to another.
    Follow,
}

/// Why a turn is due.
#[derive(Clone, Copy, PartialEq, Eq)]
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
            is_due: false,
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
            state.loan.take_if(|loan| loan.leader.is_none() && cause == Cause::Other);
            state.is_due = true;
            Ok(())
        })
    }

    /// For a waiter that is being polled. One that is `in_company` lets the others run before its
    /// first turn, so that their calls are written together.
    pub(crate) fn lead(&self, claim: &mut Claim, waker: &Waker, in_company: bool) -> Part<W> {
        self.change(|state, woken| {
            let is_new = !state.is_led_by(claim);
            if is_new {
                if !state.has_room_for(claim) {
                    return Part::Follow;
                }
                state.leads_taken += 1;
                claim.lead = Some(state.leads_taken);
                // The descriptors may be waiting on the reactor of the last leader.
                state.is_due |= state.alarm.is_some();
            }
            let leader = Leader { claim: *claim, waker: Some(waker.clone()) };
            let loan = state.loan.get_or_insert_default();
            let before = loan.leader.replace(leader).and_then(|it| it.waker);
            *woken = before.filter(|before| is_new || !before.will_wake(waker));
            if !state.is_due || state.library_waits || is_new && in_company {
                return Part::Lead;
            }
            loan.is_used = true;
            state.begin_turn().map_or(Part::Lead, Part::Turn)
        })
    }

    /// For a waiter that is done. Says whether it was the leader.
    pub(crate) fn leave(&self, claim: &mut Claim) -> bool {
        let resign = |state: &mut State<W, A>, _: &mut _| {
            state.loan.as_mut()?.leader.take_if(|leader| leader.claim == *claim)
        };
        let has_led = claim.lead.is_some() && self.change(resign).is_some();
        claim.lead = None;
        has_led
    }

    /// For the library's thread, when the alarm has rung. Gives the work if it is to take a turn.
    pub(crate) fn look(&self) -> Option<W> {
        self.change(|state, woken| {
            let now = state.alarm.as_ref()?.now();
            state.alarm_at = None;
            if let Some(loan) = &mut state.loan
                && loan.check_at.take_if(|at| *at <= now).is_some()
                && !std::mem::take(&mut loan.is_used)
                && state.work.is_some()
                && (state.is_due || !loan.is_hosted())
            {
                *woken = state.loan.take().and_then(|loan| loan.leader?.waker);
                state.is_due = true;
            }
            state.library_waits |= state.rest.until.is_some_and(|until| until <= now);
            if !state.is_library_s_turn() {
                return None;
            }
            let work = state.begin_turn()?;
            state.library_waits = false;
            Some(work)
        })
    }

    pub(crate) fn hand_back(&self, work: W, rest: Rest) {
        self.change(|state, _| (state.work, state.rest) = (Some(work), rest));
    }

    /// Makes a change, and then tells whoever has to act. `change` may name one more to wake.
    fn change<R>(&self, change: impl FnOnce(&mut State<W, A>, &mut Option<Waker>) -> R) -> R {
        let (mut state, mut displaced) = (lock(&self.0), None);
        let outcome = change(&mut state, &mut displaced);
        let (leader, alarm) = (state.leader_to_wake(), state.set_alarm());
        // Wakers are an executor's code, which never runs under a lock.
        drop((state, alarm));
        displaced.into_iter().chain(leader).for_each(crate::sync::wake);
        outcome
    }
}

impl<W, A: Alarm> State<W, A> {
    fn is_led_by(&self, claim: &Claim) -> bool {
        self.loan.as_ref().and_then(|it| it.leader.as_ref()).is_some_and(|it| it.claim == *claim)
    }

    fn has_room_for(&self, claim: &Claim) -> bool {
        claim.is_host
            || match &self.loan {
                Some(loan) => loan.leader.is_none(),
                // A caller whose loan has lapsed has a long wait, and would only lose another.
                None => claim.lead.is_none() && self.alarm.is_some(),
            }
    }

    fn is_library_s_turn(&self) -> bool {
        self.library_waits || self.is_due && self.loan.is_none()
    }

    fn begin_turn(&mut self) -> Option<W> {
        let work = self.work.take()?;
        (self.is_due, self.rest.until) = (false, None);
        Some(work)
    }

    fn leader_to_wake(&mut self) -> Option<Waker> {
        let can_turn = self.is_due && self.work.is_some() && !self.library_waits;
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
            if self.is_due || loan.is_used || !loan.is_hosted() {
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
