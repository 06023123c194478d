//! What lies behind the mutex: the session, and everyone who waits on it.

mod backlog;
mod feeds;
mod gathering;
mod link;
mod slots;
mod wakers;

use std::task::Waker;

use mcp_sansio::{CallId, Change, Delivery, Error, Event, Instant, Json, Session};

pub(crate) use backlog::Backlog;
use feeds::Feeds;
use link::DriverLink;
pub(crate) use link::Place;
use slots::{News, Slots};
pub(crate) use wakers::{Due, WakeOnDrop};

/// The session and its waiters. No user code runs while this is borrowed.
#[derive(Debug)]
pub(crate) struct Hub {
    pub(crate) session: Session,
    pub(crate) slots: Slots,
    pub(crate) subscribers: Feeds<CallId, Change>,
    pub(crate) watchers: Feeds<u64, Event>,
    pub(crate) due: Due,
    pub(crate) driver: DriverLink,
    /// The last client has been dropped.
    pub(crate) abandoned: bool,
    #[cfg(feature = "tracing")]
    pub(crate) traced: crate::trace::TraceOnDrop,
    #[cfg(feature = "record")]
    pub(crate) recorder: Option<crate::record::Recorder>,
    /// Each `close` under way, and whether the session has completed it.
    closes: Vec<(CallId, bool)>,
    watchers_made: u64,
}

impl Hub {
    pub(crate) fn new(session: Session, max_backlog: usize, place: Place) -> Self {
        Self {
            session,
            slots: Slots::new(max_backlog),
            subscribers: Feeds::new(max_backlog),
            watchers: Feeds::new(max_backlog),
            due: Due::default(),
            driver: DriverLink::at(place),
            abandoned: false,
            #[cfg(feature = "tracing")]
            traced: Default::default(),
            #[cfg(feature = "record")]
            recorder: None,
            closes: Vec::new(),
            watchers_made: 0,
        }
    }

    /// Hands each of the session's events to whoever waits for it.
    #[inline]
    pub(crate) fn route_events(&mut self) {
        while let Some(event) = self.session.poll_event() {
            self.route(event);
        }
    }

    fn route(&mut self, event: Event) {
        #[cfg(feature = "tracing")]
        self.traced.push(&event);
        match event {
            Event::Completed(call, result) => self.complete(call, result),
            Event::Changed(call, change) => self.subscribers.send(&call, change, &mut self.due),
            Event::Notification(note) => {
                if let Some(unclaimed) = self.slots.notify(note, &mut self.due) {
                    self.announce(&Event::Notification(unclaimed));
                }
            }
            Event::Question(_) | Event::Withdrawn(_) => self.driver.jobs.push(event),
            Event::AuthNeeded(login, _) => {
                self.driver.login = Some(login);
                self.driver.jobs.push(event);
            }
            _ => self.announce(&event),
        }
    }

    fn complete(&mut self, call: CallId, result: Result<Json, Error>) {
        match self.closes.iter_mut().find(|(close, _)| *close == call) {
            Some((_, completed)) => *completed = true,
            None => {
                if self.slots.finish(call, result, &mut self.due) {
                    self.driver.gathering.expect_caller();
                }
            }
        }
    }

    /// Takes a call's news, or has `waker` woken when there is some.
    #[inline]
    pub(crate) fn collect(&mut self, call: CallId, waker: &Waker) -> News {
        let news = self.slots.collect(call, waker, &mut self.due);
        if news.result.is_some() && self.driver.gathering.see_caller() {
            self.rouse_driver();
        }
        news
    }

    /// Tells every watcher.
    pub(crate) fn announce(&mut self, event: &Event) {
        self.watchers.broadcast(event, &mut self.due);
    }

    #[cfg(feature = "record")]
    pub(crate) fn pass_on_recording(&mut self) {
        if let Some(recorder) = &mut self.recorder
            && let Some(stopped) = recorder.drain(&mut self.session)
        {
            self.announce(&Event::Diagnostic(stopped));
        }
    }

    pub(crate) fn add_watcher(&mut self) -> u64 {
        self.watchers_made += 1;
        if !self.abandoned {
            self.watchers.open(self.watchers_made);
        }
        self.watchers_made
    }

    /// Cancels a call or a subscription whose owner has gone.
    pub(crate) fn forget(&mut self, now: Instant, call: CallId) {
        self.session.cancel(now, call);
        self.subscribers.remove(&call, &mut self.due);
        for note in self.slots.remove(call, &mut self.due).notes.into_iter().flatten() {
            self.announce(&note);
        }
    }

    /// Ends a call with `cause`, and with the delivery that the session knows it to have.
    pub(crate) fn fail(&mut self, now: Instant, call: CallId, cause: &Error) {
        if self.slots.is_unfinished(call) {
            self.session.cancel(now, call);
            self.route_events();
            let delivery = self.slots.error(call).map_or(Delivery::MayHaveRun, Error::delivery);
            self.slots.finish(call, Err(cause.clone().with_delivery(delivery)), &mut self.due);
        }
    }

    pub(crate) fn close(&mut self, now: Instant) -> CallId {
        let call = self.session.close(now);
        self.slots.open(call);
        self.closes.push((call, false));
        self.subscribers.end_all(&mut self.due);
        call
    }

    /// Whether the session has completed a `close` whose caller has not been told.
    pub(crate) fn has_closed(&self) -> bool {
        self.closes.iter().any(|(_, completed)| *completed)
    }

    /// The session completes a `close` on handing out the last release, but its caller is told only
    /// here, once that has been performed.
    pub(crate) fn report_closed(&mut self) {
        for (call, _) in self.closes.extract_if(.., |(_, completed)| *completed) {
            self.slots.finish(call, Ok(Json::default()), &mut self.due);
        }
        if self.abandoned && self.closes.is_empty() {
            self.watchers.end_all(&mut self.due);
        }
    }

    /// Carries on without a driver, and so without its channels. The next call starts a new one.
    pub(crate) fn lose_driver(&mut self, now: Instant, cause: &Error) {
        self.part_with_driver();
        self.driver.jobs.clear();
        self.driver.login = None;
        self.subscribers.broadcast(&Change::Interrupted(cause.clone()), &mut self.due);
        self.session.abort(now, cause.clone());
        self.route_events();
        self.closes.iter_mut().for_each(|(_, completed)| *completed = true);
        self.report_closed();
    }
}
