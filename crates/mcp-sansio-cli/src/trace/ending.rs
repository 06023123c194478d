//! Whether each session's trace has been shown to its end.
//!
//! A client stops waiting for a recording's writer that takes nothing for a moment. But the writer
//! goes on, and one that is held up by a pager on stderr has lost nothing.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long a trace may stand still for any other reason.
const PATIENCE: Duration = Duration::from_millis(500);

static TRACES: Mutex<Traces> =
    Mutex::new(Traces { begun: 0, ended: 0, lines_begun: 0, lines_shown: 0 });
static ENDED: Condvar = Condvar::new();

struct Traces {
    begun: usize,
    ended: usize,
    lines_begun: u64,
    lines_shown: u64,
}

fn traces() -> MutexGuard<'static, Traces> {
    TRACES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn begin() {
    traces().begun += 1;
}

pub(super) fn end() {
    traces().ended += 1;
    ENDED.notify_all();
}

/// Runs `show`, which is waited for however long it takes.
pub(super) fn during(show: impl FnOnce()) {
    traces().lines_begun += 1;
    show();
    traces().lines_shown += 1;
}

pub(crate) fn has_begun() -> bool {
    traces().begun > 0
}

/// Whether there were traces, and each has had all of its recording.
pub(crate) fn is_whole() -> bool {
    let traces = traces();
    traces.begun > 0 && traces.ended == traces.begun
}

/// Waits for as long as lines are being shown.
pub(crate) fn await_end() {
    let mut traces = traces();
    loop {
        let shown = traces.lines_shown;
        let waited = ENDED.wait_timeout_while(traces, PATIENCE, |it| it.ended < it.begun);
        (traces, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if traces.ended == traces.begun || traces.lines_begun == shown {
            return;
        }
    }
}
