//! How far the trace has got. It is printed by the recording's thread, which no call waits for.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcp_sansio::CallId;

/// How long a result waits for the messages that led to it.
const PATIENCE: Duration = Duration::from_secs(2);

static CALLS: Mutex<Calls> = Mutex::new(Calls { begun: 0, shown: 0 });
static MOVED: Condvar = Condvar::new();

/// The latest call that the command has begun, and the latest whose end has been shown.
struct Calls {
    begun: u64,
    shown: u64,
}

fn calls() -> MutexGuard<'static, Calls> {
    CALLS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each session numbers its calls afresh.
pub(super) fn restart() {
    *calls() = Calls { begun: 0, shown: 0 };
}

pub(crate) fn expect(call: CallId) {
    calls().begun = call.into();
}

pub(super) fn reach(call: u64) {
    let mut calls = calls();
    calls.shown = calls.shown.max(call);
    MOVED.notify_all();
}

pub(super) fn wait() {
    drop(MOVED.wait_timeout_while(calls(), PATIENCE, |calls| calls.shown < calls.begun));
}
