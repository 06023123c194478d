//! The library's one thread. It watches descriptors and keeps timers for every session of the
//! process, and ends when nothing holds it.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Instant;

use super::needed::IS_NEEDED;
use super::poller::Poller;
use crate::fork::PerProcess;
use crate::sync::{Mutex, lock, spawn, wake};

/// A hold on the thread.
pub(super) struct Library {
    pub(super) poller: Arc<Poller>,
    timers: Arc<Mutex<Timers>>,
}

#[derive(Default)]
struct Timers {
    /// By time, and then by the timer's id.
    wakers: BTreeMap<(Instant, u64), Waker>,
    made: u64,
    /// The thread is in the poller, and will stay there until the first of `wakers` at the latest.
    is_asleep: bool,
    is_over: bool,
}

impl Library {
    /// Starts the thread unless it is running.
    pub(super) fn hold() -> io::Result<Arc<Self>> {
        static RUNNING: PerProcess<Mutex<Weak<Library>>> = PerProcess::new();
        let mut running = lock(RUNNING.get());
        if let Some(library) = running.upgrade() {
            return Ok(library);
        }
        let library = Arc::new(Self { poller: Poller::new()?, timers: Arc::default() });
        let (poller, timers) = (Arc::clone(&library.poller), Arc::clone(&library.timers));
        spawn("mcp-sansio", move || run(&poller, &timers))?;
        *running = Arc::downgrade(&library);
        Ok(library)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        lock(&self.timers).is_over = true;
        self.poller.interrupt();
    }
}

/// The poller always comes before the timers, so whoever a timer wakes knows what has arrived.
fn run(poller: &Poller, timers: &Mutex<Timers>) {
    IS_NEEDED.set(true);
    let mut due = Vec::new();
    loop {
        let until = {
            let timers = &mut *lock(timers);
            if timers.is_over {
                return;
            }
            timers.is_asleep = true;
            timers.first()
        };
        poller.wait(until, || lock(timers).is_asleep = false);
        let (mut timers, now) = (lock(timers), Instant::now());
        while timers.first().is_some_and(|first| first <= now) {
            due.extend(timers.wakers.pop_first().map(|(_, waker)| waker));
        }
        drop(timers);
        due.drain(..).for_each(wake);
    }
}

impl Timers {
    fn first(&self) -> Option<Instant> {
        self.wakers.first_key_value().map(|(&(at, _), _)| at)
    }
}

/// An alarm that rings on the library's thread, and keeps that running.
pub(crate) struct Timer {
    library: Arc<Library>,
    key: (Instant, u64),
}

impl Timer {
    pub(crate) fn new() -> io::Result<Self> {
        let library = Library::hold()?;
        let mut timers = lock(&library.timers);
        timers.made += 1;
        let key = (Instant::now(), timers.made);
        drop(timers);
        Ok(Self { library, key })
    }

    /// Has `waker` woken at `at`, in place of any earlier setting.
    pub(crate) fn set(&mut self, at: Instant, waker: &Waker) {
        let mut timers = lock(&self.library.timers);
        let oversleeps = timers.is_asleep && timers.first().is_none_or(|first| at < first);
        let earlier = timers.wakers.remove(&self.key);
        self.key.0 = at;
        timers.wakers.insert(self.key, waker.clone());
        drop((timers, earlier));
        if oversleeps {
            self.library.poller.interrupt();
        }
    }

    #[cfg(feature = "http")]
    pub(crate) fn poll_until(&mut self, waker: &Waker, at: Instant) -> std::task::Poll<()> {
        if at <= Instant::now() {
            return std::task::Poll::Ready(());
        }
        self.set(at, waker);
        std::task::Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // It may be the last hold on its owner, so it is dropped after the lock.
        let _waker = lock(&self.library.timers).wakers.remove(&self.key);
    }
}
