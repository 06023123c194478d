//! Waking tasks only after a lock is released.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

/// Wakers that are due. Waking or dropping one runs an executor's code, which may use the client
/// again, so neither is done under a lock.
#[derive(Debug, Default)]
pub(crate) struct Due(Vec<Waker>);

impl Due {
    /// Takes the waker out of `waiter`, so that it is woken once however much happens meanwhile.
    pub(crate) fn wake(&mut self, waiter: &mut Option<Waker>) {
        self.0.extend(waiter.take());
    }

    /// Puts `waker` in `waiter`. One that it displaces gets a last, harmless wake-up.
    pub(crate) fn register(&mut self, waiter: &mut Option<Waker>, waker: &Waker) {
        if !waiter.as_ref().is_some_and(|known| known.will_wake(waker)) {
            self.0.extend(waiter.replace(waker.clone()));
        }
    }

    /// Moves the wakers out and keeps their room. The usual one or two need no allocation.
    pub(crate) fn take(&mut self) -> WakeOnDrop {
        let last = [self.0.pop(), self.0.pop()];
        WakeOnDrop { first: self.0.drain(..).collect(), last }
    }
}

#[derive(Debug, Default)]
pub(crate) struct WakeOnDrop {
    first: Vec<Waker>,
    last: [Option<Waker>; 2],
}

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        let last = self.last.iter_mut().rev().filter_map(Option::take);
        for waker in self.first.drain(..).chain(last) {
            // One executor's panic must not strand the callers on another.
            let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
        }
    }
}
