//! The deadlines of one call, or of one attempt to connect.

use alloc::boxed::Box;
use core::mem;
use core::time::Duration;

use crate::base::{Instant, earliest};

/// Three limits and an alarm. Anything can hold the clock, such as a question to a person.
///
/// | Limit  | Starts                 | On progress | While held   |
/// |--------|------------------------|-------------|--------------|
/// | total  | at once                | runs on     | runs on      |
/// | server | with each request      | runs on     | stands still |
/// | idle   | at once                | restarts    | stands still |
#[derive(Debug)]
pub(crate) struct Clock {
    total: Option<(Instant, Duration)>,
    /// Most calls have none.
    server: Option<Box<Countdown>>,
    idle: Option<Countdown>,
    holds: usize,
    alarm: Option<Instant>,
}

/// A limit that can stand still.
#[derive(Debug)]
struct Countdown {
    limit: Duration,
    /// The time that was left at `since`.
    left: Duration,
    since: Instant,
    /// It also stands still between one request and the next.
    is_stopped: bool,
}

impl Countdown {
    fn start(since: Instant, limit: Duration) -> Self {
        Self { limit, left: limit, since, is_stopped: false }
    }

    fn spend(&mut self, now: Instant) {
        self.left = self.left.saturating_sub(now - self.since);
    }

    fn due(&self) -> Instant {
        self.since + self.left
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expiry {
    Total(Duration),
    Server(Duration),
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
        let idle = idle_limit.map(|limit| Countdown::start(now, limit));
        Self { total, server: None, idle, holds: 0, alarm: None }
    }

    /// A request is about to leave. A later one has the time that earlier ones have left.
    pub(crate) fn start_server_limit(&mut self, now: Instant, limit: Duration) {
        let server = self.server.get_or_insert_with(|| Box::new(Countdown::start(now, limit)));
        if mem::take(&mut server.is_stopped) {
            server.since = now;
        }
    }

    /// The server has nothing of the call to work on.
    pub(crate) fn stop_server_limit(&mut self, now: Instant) {
        if let Some(server) = self.server.as_mut().filter(|server| !server.is_stopped) {
            if self.holds == 0 {
                server.spend(now);
            }
            server.is_stopped = true;
        }
    }

    /// Restarts the idle limit, as from `from`.
    pub(crate) fn progress(&mut self, from: Instant) {
        if let Some(idle) = &mut self.idle {
            *idle = Countdown::start(from.max(idle.since), idle.limit);
        }
    }

    /// Takes progress that is learned of late. Says whether it was news.
    pub(crate) fn catch_up(&mut self, at: Instant) -> bool {
        let is_news = self.idle.as_ref().is_some_and(|idle| at > idle.since);
        if is_news {
            self.progress(at);
        }
        is_news
    }

    /// For a sign of life that a late host has only just fed in, and that may have come in time.
    pub(crate) fn forgive(&mut self, now: Instant) {
        if self.running(self.idle.as_ref()).is_some_and(|idle| idle.due() < now) {
            self.progress(now);
        }
    }

    pub(crate) fn hold(&mut self, now: Instant) {
        if self.holds == 0 {
            self.countdowns().for_each(|it| it.spend(now));
        }
        self.holds += 1;
    }

    pub(crate) fn release(&mut self, now: Instant) {
        if self.holds > 0 {
            self.holds -= 1;
            self.countdowns().for_each(|it| it.since = it.since.max(now));
        }
    }

    pub(crate) fn lift_limits(&mut self) {
        (self.total, self.server, self.idle) = (None, None, None);
    }

    pub(crate) fn is_held(&self) -> bool {
        self.holds > 0
    }

    pub(crate) fn idle_limit(&self) -> Option<Duration> {
        self.idle.as_ref().map(|idle| idle.limit)
    }

    pub(crate) fn set_alarm(&mut self, at: Instant) {
        self.alarm = Some(at);
    }

    /// Says whether there was one.
    pub(crate) fn clear_alarm(&mut self) -> bool {
        self.alarm.take().is_some()
    }

    pub(crate) fn due(&self) -> Option<Instant> {
        let due = |countdown| self.running(countdown).map(Countdown::due);
        let total = self.total.map(|(at, _)| at);
        earliest(
            earliest(total, self.alarm),
            earliest(due(self.server.as_deref()), due(self.idle.as_ref())),
        )
    }

    /// What has run out, a limit before the alarm. An alarm rings once.
    pub(crate) fn expiry(&mut self, now: Instant) -> Option<Expiry> {
        let spent =
            |countdown| self.running(countdown).filter(|it| it.due() <= now).map(|it| it.limit);
        let total = self.total.filter(|&(at, _)| at <= now).map(|(_, limit)| Expiry::Total(limit));
        total
            .or(spent(self.server.as_deref()).map(Expiry::Server))
            .or(spent(self.idle.as_ref()).map(Expiry::Idle))
            .or_else(|| self.alarm.take_if(|at| *at <= now).map(|_| Expiry::Alarm))
    }

    fn running<'a>(&self, countdown: Option<&'a Countdown>) -> Option<&'a Countdown> {
        countdown.filter(|it| self.holds == 0 && !it.is_stopped)
    }

    fn countdowns(&mut self) -> impl Iterator<Item = &mut Countdown> {
        self.idle.iter_mut().chain(self.server.as_deref_mut()).filter(|it| !it.is_stopped)
    }
}
