//! A signal from one thread to the tasks of any executor.

use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use crate::shared::lock;

/// A flag that is raised once, and that any number of tasks can wait for.
#[derive(Debug)]
pub(crate) struct Flag {
    /// `None` once it is raised.
    waiters: Mutex<Option<Vec<Waker>>>,
}

impl Default for Flag {
    fn default() -> Self {
        Self { waiters: Mutex::new(Some(Vec::new())) }
    }
}

impl Flag {
    pub(crate) fn raise(&self) {
        let waiters = lock(&self.waiters).take();
        waiters.into_iter().flatten().for_each(Waker::wake);
    }

    pub(crate) fn is_raised(&self) -> bool {
        lock(&self.waiters).is_none()
    }

    pub(crate) fn poll(&self, cx: &Context<'_>) -> Poll<()> {
        let Some(waiters) = &mut *lock(&self.waiters) else { return Poll::Ready(()) };
        if !waiters.iter().any(|known| known.will_wake(cx.waker())) {
            waiters.push(cx.waker().clone());
        }
        Poll::Pending
    }
}
