//! Letting calls gather, so that a driver on its own thread writes them together.
//!
//! Callers that get their results together tend to call again together. A driver woken for the
//! first would chase the rest, a write and a thread switch for every few. So it sleeps until the
//! last has taken its result. One that is slow to do so holds up the driver's other work for
//! `LONGEST_WAIT`, as the adapter's timer rounds it.

use std::time::Duration;

use mcp_sansio::Instant;

const LONGEST_WAIT: Duration = Duration::from_millis(1);

#[derive(Debug, Default)]
pub(crate) struct Gathering {
    /// Callers that have been woken for a result and have yet to take it.
    expected: usize,
    until: Option<Instant>,
}

impl Gathering {
    pub(super) fn is_on(&self) -> bool {
        self.until.is_some()
    }

    pub(super) fn expect_caller(&mut self) {
        self.expected += 1;
    }

    /// Says whether that ends the gathering.
    pub(super) fn see_caller(&mut self) -> bool {
        self.expected = self.expected.saturating_sub(1);
        self.expected == 0 && self.until.take().is_some()
    }

    /// For a driver that is going to sleep: when it must wake by itself, since callers may not wake it.
    pub(crate) fn alarm(&mut self, now: Instant) -> Option<Instant> {
        match self.until {
            None if self.expected > 1 => self.until = Some(now + LONGEST_WAIT),
            Some(until) if now < until => {}
            _ => *self = Self::default(),
        }
        self.until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expecting(callers: usize) -> Gathering {
        let mut gathering = Gathering::default();
        (0..callers).for_each(|_| gathering.expect_caller());
        gathering
    }

    #[test]
    fn a_lone_caller_is_not_waited_for_then_or_later() {
        let mut gathering = expecting(1);
        assert_eq!(gathering.alarm(Instant::ZERO), None);
        gathering.expect_caller();
        assert_eq!(gathering.alarm(Instant::ZERO), None);
        assert!(!gathering.is_on());
    }

    #[test]
    fn the_last_caller_ends_it() {
        let mut gathering = expecting(3);
        assert_eq!(gathering.alarm(Instant::ZERO), Some(Instant::ZERO + LONGEST_WAIT));
        assert_eq!([(); 4].map(|()| gathering.see_caller()), [false, false, true, false]);
        assert!(!gathering.is_on());
    }

    #[test]
    fn callers_that_never_come_are_waited_for_once_however_many_more_are_woken() {
        let (mut gathering, end) = (expecting(2), Instant::ZERO + LONGEST_WAIT);
        assert_eq!(gathering.alarm(Instant::ZERO), Some(end));
        gathering.expect_caller();
        assert_eq!(gathering.alarm(Instant::ZERO + LONGEST_WAIT / 2), Some(end));
        assert_eq!([gathering.alarm(end), gathering.alarm(end)], [None, None]);
        assert!(!gathering.is_on());
    }
}
