//! Spacing out the attempts to connect, against a server that crashes again and again.

use core::time::Duration;

use crate::base::{Budget, Error, GOOD_UPTIME, Instant};
use crate::client::context::Context;

const LONGEST_BACK_OFF: Duration = Duration::from_secs(3);
/// A longer `Retry-After` would stall every call, though the server may be back sooner. The host still
/// finds the full figure in the error.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct BackOff {
    /// The failures since the server last did real work. The first is free, and makes this `Some`.
    failures: Option<Budget>,
    last_start: Instant,
    next_start: Instant,
}

impl BackOff {
    /// When the next attempt begins. The wait counts against its time, so it has to leave some.
    pub(super) fn start(&mut self, cx: &Context) -> Instant {
        self.last_start = self.next_start.clamp(cx.now, cx.now + cx.settings.connect_timeout / 2);
        self.last_start
    }

    /// The server has done real work, so it is not in a crash loop.
    pub(super) fn reset(&mut self) {
        self.failures = None;
    }

    /// Whether the current link has lasted long enough to count as such work.
    pub(super) fn has_lasted(&self, now: Instant) -> bool {
        now - self.last_start >= GOOD_UPTIME
    }

    pub(super) fn take_failure(&mut self, cx: &mut Context, error: &Error) {
        // Twice a stream's pause, since a launch or a handshake costs more than a GET.
        let pause = match &mut self.failures {
            Some(failures) => failures.spend(usize::MAX, &mut cx.jitter).unwrap_or_default() * 2,
            first => {
                *first = Some(Budget::default());
                Duration::ZERO
            }
        };
        let asked_for = cx.now + error.retry_after().unwrap_or_default().min(LONGEST_RETRY_AFTER);
        // Counted from the last start, so that a slow failure has served its time.
        self.next_start = asked_for.max(self.last_start + pause.min(LONGEST_BACK_OFF));
    }
}
