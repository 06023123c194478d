//! Blocking a thread on the session, without ever waiting for a driver that can't run.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

use mcp_sansio::{Error, ErrorKind};

use crate::hub::Place;
use crate::shared::Shared;

/// How often a blocked thread asks a hosted driver for a sign of life.
const PULSE: Duration = Duration::from_millis(250);

/// How many pulses a hosted driver may miss when the blocked thread is the likely cause.
const MISSED_PULSES_HERE: u32 = 4;

/// The same when it last ran elsewhere. It can still be queued behind the blocked thread.
const MISSED_PULSES_ELSEWHERE: u32 = 40;

thread_local! {
    /// The session whose driver this thread is in the middle of polling.
    static DRIVING: Cell<*const Shared> = const { Cell::new(std::ptr::null()) };
    static UNPARK: Waker = unparker();
    static THIS_THREAD: ThreadId = thread::current().id();
}

pub(crate) fn this_thread() -> ThreadId {
    THIS_THREAD.with(|id| *id)
}

/// `turn` must not unwind.
pub(crate) fn while_driving<R>(shared: &Shared, turn: impl FnOnce() -> R) -> R {
    let outer = DRIVING.replace(shared);
    let outcome = turn();
    DRIVING.set(outer);
    outcome
}

pub(crate) fn is_driving(shared: &Shared) -> bool {
    std::ptr::eq(DRIVING.get(), shared)
}

/// Polls until ready, parking in between.
///
/// # Errors
/// If the driver can't run while this thread is blocked, or once `limit` has passed.
pub(crate) fn wait<T>(
    shared: &Arc<Shared>,
    limit: Option<Duration>,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
) -> Result<T, Error> {
    let waker = UNPARK.try_with(Waker::clone).unwrap_or_else(|_| unparker());
    let end = limit.and_then(|limit| Instant::now().checked_add(limit));
    let mut pulse = shared.built_hosted.then(Pulse::new);
    loop {
        if let Poll::Ready(outcome) = poll(&mut Context::from_waker(&waker)) {
            return Ok(outcome);
        }
        if is_driving(shared) {
            return Err(blocks_driver("it was made from a callback that the driver runs"));
        }
        if end.is_some_and(|end| end <= Instant::now()) {
            return Err(Error::new(ErrorKind::Timeout, "nothing came in time"));
        }
        let next_pulse = pulse.as_mut().map(|pulse| pulse.check(shared)).transpose()?;
        match end.into_iter().chain(next_pulse).min() {
            Some(until) => thread::park_timeout(until.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }
}

fn blocks_driver(how: &str) -> Error {
    let message = format!("a blocking call can't finish while the driver is held up: {how}");
    Error::new(ErrorKind::InvalidInput, message)
}

/// A watch on a hosted driver. No runtime says whether blocking a thread starves one of its tasks,
/// so this wakes the driver now and then and sees whether it runs.
struct Pulse {
    next: Instant,
    seen: Place,
    missed: u32,
}

impl Pulse {
    fn new() -> Self {
        Self { next: Instant::now() + PULSE, seen: Place::Nowhere, missed: 0 }
    }

    /// Returns when to check again.
    fn check(&mut self, shared: &Arc<Shared>) -> Result<Instant, Error> {
        if Instant::now() < self.next {
            return Ok(self.next);
        }
        let place = shared.update(|hub, now| {
            // Deadlines hold even though the driver is not there to see to them.
            hub.session.handle_timeout(now);
            hub.due.wake(&mut hub.driver.waker);
            hub.driver.place
        });
        self.missed = if place == self.seen { self.missed + 1 } else { 0 };
        (self.next, self.seen) = (Instant::now() + PULSE, place);
        let allowed = match place {
            Place::Hosted(_, Some(host)) if host != this_thread() => MISSED_PULSES_ELSEWHERE,
            Place::Hosted(..) => MISSED_PULSES_HERE,
            Place::Nowhere | Place::OwnThread => return Ok(self.next),
        };
        if self.missed < allowed {
            return Ok(self.next);
        }
        Err(blocks_driver(
            "the hosted driver isn't running, perhaps because it needs the blocked thread; \
             await the call instead, or build the client without hosting",
        ))
    }
}

fn unparker() -> Waker {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    Arc::new(Unpark(thread::current())).into()
}
