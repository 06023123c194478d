//! The deadlines of one call, or of one attempt to connect.

use core::time::Duration;

use crate::base::{Instant, earliest};

/// Two limits and an alarm. The total limit never stops. The idle limit restarts on progress, and
/// stands still while anything holds it, such as a question to a person.
#[derive(Debug)]
pub(crate) struct Clock {
    total: Option<(Instant, Duration)>,
    idle_limit: Option<Duration>,
    /// The idle time that was left at `since`.
    idle_left: Duration,
    since: Instant,
    holds: usize,
    alarm: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expiry {
    Total(Duration),
    Idle(Duration),
    Alarm,
}

impl Clock {
    pub(crate) fn start(
        now: Instant,
        idle_limit: Option<Duration>,
        total_limit: Option<Duration>,
    ) -> Self {
        let total = total_limit.map(|limit| (now + limit, limit));
        Self {
            total,
            idle_limit,
            idle_left: idle_limit.unwrap_or_default(),
            since: now,
            holds: 0,
            alarm: None,
        }
    }

    /// Restarts the idle limit, as from `from`.
    pub(crate) fn progress(&mut self, from: Instant) {
        (self.idle_left, self.since) = (self.idle_limit.unwrap_or_default(), from.max(self.since));
    }

    /// Takes progress that is learned of late. Says whether it was news.
    pub(crate) fn catch_up(&mut self, at: Instant) -> bool {
        let is_news = at > self.since;
        if is_news {
            self.progress(at);
        }
        is_news
    }

    /// For a sign of life that a late host has only just fed in, and that may have come in time.
    pub(crate) fn forgive(&mut self, now: Instant) {
        if self.idle_deadline().is_some_and(|at| at < now) {
            self.progress(now);
        }
    }

    pub(crate) fn hold(&mut self, now: Instant) {
        if self.holds == 0 {
            self.idle_left = self.idle_left.saturating_sub(now - self.since);
        }
        self.holds += 1;
    }

    pub(crate) fn release(&mut self, now: Instant) {
        if self.holds > 0 {
            self.holds -= 1;
            self.since = self.since.max(now);
        }
    }

    pub(crate) fn lift_limits(&mut self) {
        (self.idle_limit, self.total) = (None, None);
    }

    pub(crate) fn is_held(&self) -> bool {
        self.holds > 0
    }

    pub(crate) fn idle_limit(&self) -> Option<Duration> {
        self.idle_limit
    }

    pub(crate) fn set_alarm(&mut self, at: Instant) {
        self.alarm = Some(at);
    }

    /// Says whether there was one.
    pub(crate) fn clear_alarm(&mut self) -> bool {
        self.alarm.take().is_some()
    }

    pub(crate) fn due(&self) -> Option<Instant> {
        earliest(earliest(self.total.map(|(at, _)| at), self.idle_deadline()), self.alarm)
    }

    /// What has run out, a limit before the alarm. An alarm rings once.
    pub(crate) fn expiry(&mut self, now: Instant) -> Option<Expiry> {
        if let Some((_, limit)) = self.total.filter(|&(at, _)| at <= now) {
            Some(Expiry::Total(limit))
        } else if self.idle_deadline().is_some_and(|at| at <= now) {
            self.idle_limit.map(Expiry::Idle)
        } else {
            self.alarm.take_if(|at| *at <= now).map(|_| Expiry::Alarm)
        }
    }

    fn idle_deadline(&self) -> Option<Instant> {
        (self.idle_limit.is_some() && self.holds == 0).then(|| self.since + self.idle_left)
    }
}
