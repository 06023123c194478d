//! Waking tasks only after a lock is released.

use std::task::Waker;

use crate::sync::wake;

/// Wakers that are due. Waking or dropping one runs an executor's code, which may use the client
/// again, so neither is done under a lock.
#[derive(Debug, Default)]
pub(crate) struct Due(Vec<Waker>);

impl Due {
    /// Takes the waker out of `waiter`, so that it is woken once however much happens meanwhile.
    /// Says whether there was one.
    pub(crate) fn wake(&mut self, waiter: &mut Option<Waker>) -> bool {
        waiter.take().map(|waker| self.0.push(waker)).is_some()
    }

    /// Puts `waker` in `waiter`. One that it displaces gets a last, harmless wake-up.
    pub(crate) fn register(&mut self, waiter: &mut Option<Waker>, waker: &Waker) {
        if !waiter.as_ref().is_some_and(|known| known.will_wake(waker)) {
            self.wake(waiter);
            *waiter = Some(waker.clone());
        }
    }

    /// Moves the wakers out, if there are any. A lone one, the usual case, needs no allocation.
    #[inline]
    pub(crate) fn take(&mut self) -> Option<WakeOnDrop> {
        let last = Some(self.0.pop()?);
        let earlier = if self.0.is_empty() { Vec::new() } else { self.0.drain(..).collect() };
        Some(WakeOnDrop { earlier, last })
    }
}

#[derive(Debug)]
pub(crate) struct WakeOnDrop {
    earlier: Vec<Waker>,
    last: Option<Waker>,
}

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        if !self.earlier.is_empty() {
            self.earlier.drain(..).for_each(wake);
        }
        if let Some(waker) = self.last.take() {
            wake(waker);
        }
    }
}
