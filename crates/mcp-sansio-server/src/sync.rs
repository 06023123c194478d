//! Locks and threads, as this crate takes them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, thread};

/// No code of the user's runs under a lock, so a poisoned one guards nothing half done of theirs.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread that nothing waits for, so that it never holds up an exit.
pub(crate) fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<thread::Thread> {
    thread::Builder::new().name(name.into()).spawn(work).map(|handle| handle.thread().clone())
}

/// Runs code of the user's. If that panics, the panic hook has already said so.
pub(crate) fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
