//! Which threads must not block, because a session's I/O depends on them.

use std::cell::Cell;

thread_local! {
    /// This thread is in a turn, or is the library's.
    pub(super) static IS_NEEDED: Cell<bool> = const { Cell::new(false) };
}

/// False only in code that the client itself runs, such as a waker or a `tracing` subscriber.
pub(crate) fn may_block() -> bool {
    !IS_NEEDED.get()
}
