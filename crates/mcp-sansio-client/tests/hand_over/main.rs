//! A model check of the hand-over between callers and the library's thread.
//!
//! The baton is the real one, built on loom's mutex. loom runs each case in every order of its
//! threads that takes one preemption, or up to `LOOM_MAX_PREEMPTIONS`. A case fails if a call never
//! ends, or if the library never lets go of the session.

// The model is the same on every platform, and loom's coroutines can't unwind under Wine.
#![cfg(unix)]

#[path = "../../src/baton.rs"]
mod baton;
mod world;

use self::world::{Clock, Waiter, check};

/// What the baton takes from its crate.
mod sync {
    pub(crate) use loom::sync::{Mutex, MutexGuard};

    pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }

    pub(crate) fn wake(waker: std::task::Waker) {
        waker.wake();
    }
}

#[test]
fn two_callers_finish_with_the_clock_stopped() {
    for first in [Waiter::Caller, Waiter::SlowCaller] {
        check([first, Waiter::Caller], Clock::Stopped);
    }
    check([Waiter::Caller, Waiter::SlowCaller], Clock::Stopped);
}

#[test]
fn work_that_no_caller_comes_for_is_done_with_the_clock_stopped() {
    check([Waiter::Caller, Waiter::Notifier], Clock::Stopped);
}

#[test]
fn a_hosted_driver_serves_a_caller_with_the_clock_stopped() {
    check([Waiter::Host, Waiter::Caller], Clock::Stopped);
}

#[test]
fn a_loan_can_lapse_at_any_moment() {
    check([Waiter::Caller, Waiter::Caller], Clock::Early(2));
    check([Waiter::Host, Waiter::Caller], Clock::Early(2));
}

#[test]
fn a_caller_that_stalls_holds_up_neither_its_own_call_nor_another() {
    for other in [Waiter::Caller, Waiter::SlowCaller, Waiter::StalledCaller] {
        check([Waiter::StalledCaller, other], Clock::Early(1));
    }
}

#[test]
fn a_call_that_nobody_waits_for_is_finished() {
    check([Waiter::AbsentCaller, Waiter::Caller], Clock::Early(1));
}

#[test]
fn a_hosted_driver_that_stalls_holds_up_no_call() {
    check([Waiter::StalledHost, Waiter::Caller], Clock::Early(1));
}

#[test]
fn only_the_library_ends_a_call_that_gets_no_answer() {
    check([Waiter::UnansweredCaller, Waiter::Caller], Clock::Early(1));
    check([Waiter::Host, Waiter::UnansweredCaller], Clock::Early(1));
}
