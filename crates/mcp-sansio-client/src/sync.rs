//! The one way in which this crate takes a lock, starts a thread and wakes a user's task.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::PoisonError;
pub(crate) use std::sync::{Mutex, MutexGuard};
use std::task::Waker;
use std::{io, thread};

/// Ignores poison: one thread's panic is no reason for every other to fail.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // Boxed, or a program would hold a copy of std's spawning for each use.
    spawn_boxed(name, Box::new(work))
}

fn spawn_boxed(name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

/// One executor's panic must not strand the callers on another.
pub(crate) fn wake(waker: Waker) {
    let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
}
