//! The driver as its callers see it, and when they wake it.

use std::sync::Weak;
use std::task::Waker;
use std::thread::{JoinHandle, ThreadId};

use mcp_sansio::{Event, Input, Instant, QuestionId};

use super::Hub;
use super::gathering::Gathering;
use crate::channels::{EXIT_TICK, Inlet};

#[derive(Debug, Default)]
pub(crate) struct DriverLink {
    pub(crate) place: Place,
    pub(crate) waker: Option<Waker>,
    /// When it will run even if not woken.
    pub(crate) alarm: Option<Instant>,
    /// Questions and requests for credentials, which it has yet to take up.
    pub(crate) jobs: Vec<Event>,
    /// The latest request for a credential, which may have been answered since.
    pub(super) login: Option<QuestionId>,
    /// The latest thread, kept after its work is done so that it can be joined.
    pub(crate) thread: Option<JoinHandle<()>>,
    pub(crate) gathering: Gathering,
    pub(crate) inlet: Weak<Inlet>,
}

/// Where the driver runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Place {
    /// Nowhere, until there is work for it.
    #[default]
    Nowhere,
    OwnThread,
    /// On the user's runtime. With how often it has run, and on which thread last.
    Hosted(u64, Option<ThreadId>),
}

impl DriverLink {
    pub(super) fn at(place: Place) -> Self {
        Self { place, ..Self::default() }
    }
}

impl Hub {
    /// Whether there is work that the driver would otherwise sleep through.
    pub(crate) fn needs_driver(&self) -> bool {
        let sooner = |deadline| self.driver.alarm.is_none_or(|alarm| deadline < alarm);
        self.session.has_action()
            || !self.driver.jobs.is_empty()
            || self.session.poll_timeout().is_some_and(sooner)
    }

    /// Forgets what held only for the driver that has ended.
    pub(crate) fn part_with_driver(&mut self) {
        (self.driver.place, self.driver.alarm) = (Place::Nowhere, None);
        self.driver.gathering = Gathering::default();
        self.due.wake(&mut self.driver.waker);
    }

    /// Wakes a sleeping driver if it is needed, unless more calls are about to come.
    pub(crate) fn rouse_driver(&mut self) {
        let is_asleep = self.driver.waker.is_some() && !self.driver.gathering.is_on();
        if is_asleep && (self.needs_driver() || self.has_closed()) {
            self.due.wake(&mut self.driver.waker);
        }
    }

    /// Writes a lone call to the server's pipe, since waking a thread for that costs more than the
    /// write. Calls in company are left to the driver, which writes many at once.
    pub(crate) fn write_if_alone(&mut self, now: Instant) {
        let driver = &self.driver;
        let is_worth_it = driver.place == Place::OwnThread
            && self.slots.unfinished_count() == 1
            && !driver.gathering.is_on();
        // A driver that isn't told of the call must still notice if the server exits during it.
        let is_watching = driver.alarm.is_some_and(|alarm| alarm <= now + EXIT_TICK);
        if is_worth_it
            && is_watching
            && let Some(inlet) = driver.inlet.upgrade()
        {
            self.session.handle_timeout(now);
            // A call that can't be written now stays with the session, where it is provably unsent.
            if let Some((channel, bytes)) = self.session.peek_write()
                && inlet.write_whole(channel, bytes)
                && let Some(_written) = self.session.poll_action()
            {
                #[cfg(feature = "tracing")]
                self.traced.push_action(_written);
                self.session.handle_input(now, Input::written(channel));
            }
            self.route_events();
        }
    }
}
