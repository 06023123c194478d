//! Blocking a thread on a future.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::needed::may_block;
use super::poller::Poller;
use crate::sync::{Mutex, lock};

/// Says how a blocked thread sleeps.
#[derive(Default)]
pub(crate) struct Parker {
    /// Where it watches a session's descriptors meanwhile, if it does.
    pub(super) seat: Option<Arc<Seat>>,
    alarm: Option<Instant>,
}

/// The right to wait in a poller, which only one thread can do at a time.
pub(super) struct Seat(pub(super) Arc<Poller>);

/// Polls until ready, and sleeps in between.
pub(crate) fn block_on<T>(mut poll: impl FnMut(&mut Context<'_>, &mut Parker) -> Poll<T>) -> T {
    let (sleeper, mut parker) = (Sleeper::new(), Parker::default());
    let waker = Waker::from(Arc::clone(&sleeper));
    loop {
        if let Poll::Ready(outcome) = poll(&mut Context::from_waker(&waker), &mut parker) {
            return outcome;
        }
        sleeper.sleep(parker.seat.as_ref().map(|seat| &seat.0), parker.alarm);
    }
}

/// The same, but gives nothing once `limit` has passed, or at once if this thread is needed.
pub(crate) fn block_for<T>(
    limit: Duration,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
) -> Option<T> {
    let end = Instant::now().checked_add(if may_block() { limit } else { Duration::ZERO });
    block_on(|cx, parker| {
        parker.alarm = end;
        match poll(cx) {
            Poll::Pending if end.is_some_and(|end| end <= Instant::now()) => Poll::Ready(None),
            outcome => outcome.map(Some),
        }
    })
}

struct Sleeper {
    thread: Thread,
    state: Mutex<State>,
}

enum State {
    Awake,
    /// It was woken while awake, and so must poll again.
    Woken,
    Parked,
    Watching(Arc<Poller>),
}

impl Sleeper {
    fn new() -> Arc<Self> {
        Arc::new(Self { thread: thread::current(), state: Mutex::new(State::Awake) })
    }

    fn sleep(&self, poller: Option<&Arc<Poller>>, end: Option<Instant>) {
        let mut state = lock(&self.state);
        if let (State::Woken, Some(poller)) = (&*state, poller) {
            // One busy stream must not keep it from seeing the others.
            drop(state);
            poller.wait(Some(Instant::now()), &|| {});
            state = lock(&self.state);
        } else if let State::Awake = *state {
            *state = poller.cloned().map_or(State::Parked, State::Watching);
            drop(state);
            match (poller, end) {
                (Some(poller), _) => poller.wait(end, &|| *lock(&self.state) = State::Awake),
                (None, Some(end)) => thread::park_timeout(end - Instant::now()),
                (None, None) => thread::park(),
            }
            state = lock(&self.state);
        }
        *state = State::Awake;
    }
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        let state = std::mem::replace(&mut *lock(&self.state), State::Woken);
        match state {
            State::Awake | State::Woken => {}
            State::Parked => self.thread.unpark(),
            State::Watching(poller) => poller.interrupt(),
        }
    }
}
