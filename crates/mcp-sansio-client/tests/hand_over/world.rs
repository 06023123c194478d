//! All that surrounds the baton, in small: waiters, a server, the library's thread and a clock.

use std::sync::Arc;
use std::task::{Wake, Waker};

use loom::sync::Condvar;
use loom::thread;
use mcp_sansio::Instant;

use crate::baton::{self, Baton, Cause, Claim, LEASE, Manner, Part, Rest};
use crate::sync::{Mutex, lock};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Waiter {
    /// Makes a call, and waits for it.
    Caller,
    /// The same, but its answer comes only once all are idle.
    SlowCaller,
    /// The same, but the server says nothing, so the call ends by its deadline.
    UnansweredCaller,
    /// Polls its call once. Whatever it leaves on its reactor is never woken.
    StalledCaller,
    /// Never polls its call.
    AbsentCaller,
    /// Needs a turn for something other than a call, such as a cancellation.
    Notifier,
    Host,
    StalledHost,
}

/// When the clock moves on to the library's alarm.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clock {
    /// Only once all calls have ended. So they must never need a loan to lapse.
    Stopped,
    /// Whenever all are idle, and this many times at any moment.
    Early(usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Call {
    #[default]
    None,
    Begun,
    /// With its deadline.
    Sent(Instant),
    Answered,
    Ended,
}

#[derive(Default)]
struct Seat {
    call: Call,
    /// Its call has a waker.
    is_awaited: bool,
    is_woken: bool,
    is_asleep: bool,
    has_returned: bool,
}

#[derive(Default)]
struct State {
    seats: [Seat; 2],
    now: Instant,
    alarm: Option<Instant>,
    holds_on_library: usize,
    /// Who took the last turn, and so on whose reactor the descriptors wait.
    watcher: usize,
}

struct World {
    baton: Baton<(), Alarm>,
    waiters: [Waiter; 2],
    state: Mutex<State>,
    /// One for each waiter, and then the library's.
    signals: [Condvar; 3],
}

const LIBRARY: usize = 2;

pub(crate) fn check(waiters: [Waiter; 2], clock: Clock) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(1);
    model.check(move || {
        let (state, signals) = Default::default();
        let world = Arc::new(World { baton: Baton::new(()), waiters, state, signals });
        let threads = [0, 1].map(|seat| {
            let world = Arc::clone(&world);
            thread::spawn(move || world.wait(seat))
        });
        world.run_library(clock);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

impl World {
    fn wait(self: Arc<Self>, seat: usize) {
        let waiter = self.waiters[seat];
        let is_host = matches!(waiter, Waiter::Host | Waiter::StalledHost);
        if !is_host {
            lock(&self.state).seats[seat].call = Call::Begun;
            match waiter {
                Waiter::Notifier => {
                    self.baton.recall();
                    self.rouse(Cause::Other);
                }
                _ if seat == 1 && self.baton.step_in().is_some() => self.take_turn(seat),
                _ => self.rouse(Cause::NewCall),
            }
        }
        let mut claim = if is_host { Claim::HOST } else { Claim::CALLER };
        let waker = Waker::from(Arc::new(Wakes(Arc::clone(&self), seat)));
        let mut polls = !matches!(waiter, Waiter::AbsentCaller | Waiter::Notifier);
        while polls {
            let mut state = lock(&self.state);
            if state.seats[seat].call == Call::Ended || is_host && state.seats[1].has_returned {
                drop(state);
                if self.baton.leave(&claim) {
                    let mut state = lock(&self.state);
                    self.wake_caller(&mut state, 1 - seat);
                }
                break;
            }
            state.seats[seat].is_awaited = !is_host;
            let yields = !is_host && state.seats[1 - seat].call != Call::None;
            drop(state);
            match self.baton.lead(&mut claim, &waker, Manner { yields, overtakes: seat == 1 }) {
                Part::TakeOver(()) if [seat, LIBRARY].contains(&lock(&self.state).watcher) => {
                    self.baton.hand_back((), None);
                }
                Part::Turn(()) | Part::TakeOver(()) => self.take_turn(seat),
                Part::Lead | Part::Follow => {}
            }
            polls = !self.is_stalled(seat);
            if polls {
                self.sleep(seat);
            }
        }
        let mut state = lock(&self.state);
        state.seats[seat].has_returned = true;
        self.signals[LIBRARY].notify_one();
        if self.waiters[1 - seat] == Waiter::Host {
            self.wake(&mut state, 1 - seat);
        }
    }

    fn is_stalled(&self, seat: usize) -> bool {
        matches!(self.waiters.get(seat), Some(Waiter::StalledCaller | Waiter::StalledHost))
    }

    fn sleep(&self, seat: usize) {
        let mut state = lock(&self.state);
        while !std::mem::take(&mut state.seats[seat].is_woken) {
            state.seats[seat].is_asleep = true;
            self.signals[LIBRARY].notify_one();
            state = self.signals[seat].wait(state).unwrap();
        }
    }

    fn wake(&self, state: &mut State, seat: usize) {
        (state.seats[seat].is_woken, state.seats[seat].is_asleep) = (true, false);
        self.signals[seat].notify_one();
    }

    fn wake_caller(&self, state: &mut State, seat: usize) {
        if std::mem::take(&mut state.seats[seat].is_awaited) {
            self.wake(state, seat);
        }
    }

    fn rouse(self: &Arc<Self>, cause: Cause) {
        let start = || {
            lock(&self.state).holds_on_library += 1;
            Ok(Alarm(Arc::clone(self)))
        };
        self.baton.rouse(cause, start).unwrap();
    }

    /// Sends what has begun, and reads the answers that have come.
    fn take_turn(self: &Arc<Self>, driver: usize) {
        let (mut state, mut rest, mut has_answers) = (lock(&self.state), Rest::default(), false);
        assert!(state.holds_on_library > 0, "a turn has no library behind it");
        state.watcher = driver;
        for seat in 0..2 {
            let waiter = self.waiters[seat];
            let is_overdue = |deadline| driver == LIBRARY && deadline <= state.now;
            state.seats[seat].call = match (state.seats[seat].call, waiter) {
                (Call::None | Call::Ended, _) => continue,
                (Call::Answered, _) | (Call::Begun, Waiter::Notifier) => Call::Ended,
                (Call::Sent(deadline), Waiter::UnansweredCaller) if is_overdue(deadline) => {
                    Call::Ended
                }
                (Call::Begun, Waiter::SlowCaller | Waiter::UnansweredCaller) => {
                    Call::Sent(state.now + 3 * LEASE)
                }
                (Call::Begun, _) => Call::Answered,
                (sent, _) => sent,
            };
            match state.seats[seat].call {
                Call::Ended => self.wake_caller(&mut state, seat),
                Call::Sent(deadline) if waiter == Waiter::UnansweredCaller => {
                    rest.until = Some(deadline);
                }
                // These have no deadline, which would hide a lost wake-up.
                call => has_answers |= call == Call::Answered,
            }
            rest.is_live |= state.seats[seat].call != Call::Ended;
        }
        // A stalled host is the one case that only the clock can find.
        if rest.is_live && self.waiters.get(driver) == Some(&Waiter::StalledHost) {
            rest.until = Some(state.now + 3 * LEASE);
        }
        drop(state);
        // An answer can come during the turn, or after it.
        let mut rings = has_answers && !self.is_stalled(driver);
        if driver == 0 && std::mem::take(&mut rings) {
            self.rouse(Cause::Other);
        }
        self.baton.hand_back((), Some(rest));
        if rings {
            self.rouse(Cause::Other);
        }
    }

    /// Has a slow answer come, if one is on its way. Says whether any reactor notices.
    fn answer_slowly(&self, state: &mut State) -> Option<bool> {
        let is_slow = |seat: &usize| self.waiters[*seat] == Waiter::SlowCaller;
        let seat =
            (0..2).filter(is_slow).find(|&it| matches!(state.seats[it].call, Call::Sent(_)))?;
        assert!(state.holds_on_library > 0, "the library has let go of a live session");
        state.seats[seat].call = Call::Answered;
        Some(state.seats.get(state.watcher).is_none_or(|watcher| !watcher.has_returned))
    }

    fn run_library(self: &Arc<Self>, mut clock: Clock) {
        let mut state = lock(&self.state);
        loop {
            let is_done =
                |seat: &Seat| seat.has_returned && matches!(seat.call, Call::None | Call::Ended);
            let are_done = state.seats.iter().all(is_done);
            let are_idle = state.seats.iter().all(|seat| seat.has_returned || seat.is_asleep);
            let is_due = state.alarm.is_some_and(|at| at <= state.now);
            if are_idle
                && !is_due
                && let Some(is_noticed) = self.answer_slowly(&mut state)
            {
                drop(state);
                if is_noticed {
                    self.rouse(Cause::Other);
                }
                state = lock(&self.state);
                continue;
            }
            let rings = match (state.alarm, &mut clock) {
                (None, _) => false,
                _ if is_due || are_done => true,
                (_, Clock::Early(_)) if are_idle => true,
                (_, Clock::Early(0) | Clock::Stopped) => false,
                (_, Clock::Early(left)) => {
                    *left -= 1;
                    true
                }
            };
            if rings {
                state.now = state.now.max(state.alarm.take().unwrap());
                drop(state);
                if self.baton.look().is_some() {
                    self.take_turn(LIBRARY);
                }
                state = lock(&self.state);
            } else if are_idle {
                assert!(are_done, "a call of {:?} is stranded", self.waiters);
                return assert_eq!(state.holds_on_library, 0, "the library would never end");
            } else {
                state = self.signals[LIBRARY].wait(state).unwrap();
            }
        }
    }
}

struct Wakes(Arc<World>, usize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.wake(&mut lock(&self.0.state), self.1);
    }
}

struct Alarm(Arc<World>);

impl baton::Alarm for Alarm {
    fn now(&self) -> Instant {
        lock(&self.0.state).now
    }

    fn set(&mut self, at: Instant) {
        lock(&self.0.state).alarm = Some(at);
        self.0.signals[LIBRARY].notify_one();
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let state = &mut *lock(&self.0.state);
        state.holds_on_library -= 1;
        state.alarm.take_if(|_| state.holds_on_library == 0);
    }
}
