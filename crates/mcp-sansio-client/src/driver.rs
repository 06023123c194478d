//! The loop that carries actions from the session to the I/O, and inputs back.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, thread};

use mcp_sansio::{Action, Channel, Error, ErrorKind, Event, Input, Instant, State};

use crate::auth::{self, Source};
use crate::by_id::IdSet;
use crate::channels::Channels;
use crate::hub::{Hub, Place};
use crate::io::Timer;
use crate::park;
use crate::shared::Shared;

/// How many batches of actions one poll performs before it lets the runtime's other tasks run.
const ROUNDS: usize = 16;

/// No alarm is set further ahead, so that the platform's clock can always hold it.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

/// A session's I/O, for you to run: see [`Builder::build_hosted`](crate::Builder::build_hosted).
///
/// Spawn it on the adapter's runtime, or [`run`](Self::run) it on a thread. It ends once the last
/// client has been dropped and the server has been shut down.
///
/// If it is dropped before then, so is the connection. The calls under way fail, each saying whether
/// it can have run, and the next call starts a driver on a thread of its own.
#[must_use = "the session does nothing until its driver is spawned or run"]
pub struct Driver {
    shared: Arc<Shared>,
    /// `None` once the driver has ended.
    work: Option<Work>,
}

struct Work {
    channels: Channels,
    credentials: Box<dyn Source>,
    /// The channels that the session has asked for and not released.
    open: IdSet<Channel>,
    timer: Option<Box<dyn Timer>>,
    inputs: Vec<Input>,
    actions: Vec<Action>,
    jobs: Vec<Event>,
}

/// What to do after a visit to the session.
enum Next {
    Perform,
    Sleep(Option<Instant>),
    End,
}

/// Starts the default driver. It ends when the session has no connection and nothing to wait for.
pub(crate) fn start_thread(shared: &Arc<Shared>, hub: &mut Hub, now: Instant) {
    let (shared, previous) = (Arc::clone(shared), hub.driver.thread.take());
    let started = thread::Builder::new().name("mcp-sansio".into()).spawn(move || {
        // It is at its very end. Thus whoever joins this thread has joined them all.
        let _ = previous.map(thread::JoinHandle::join);
        Driver::new(shared).run();
    });
    match started {
        Ok(thread) => (hub.driver.place, hub.driver.thread) = (Place::OwnThread, Some(thread)),
        Err(cause) => hub.lose_driver(now, &cannot_start(cause)),
    }
}

fn cannot_start(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Unreachable, format!("the client's driver can't be started: {cause}"))
}

impl Driver {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let work = Work {
            channels: Channels::new(Arc::clone(&shared.io), shared.server.clone()),
            credentials: auth::source(&shared),
            open: IdSet::default(),
            timer: None,
            inputs: Vec::new(),
            actions: Vec::new(),
            jobs: Vec::new(),
        };
        Self { shared, work: Some(work) }
    }

    /// Runs the driver to its end on this thread, which must not belong to an async runtime.
    pub fn run(mut self) {
        let io = Arc::clone(&self.shared.io);
        if let Err(cause) = io.block_on(Box::pin(poll_fn(|cx| Pin::new(&mut self).poll(cx)))) {
            self.abort(&cannot_start(cause));
        }
    }

    fn abort(&mut self, cause: &Error) {
        let Some(Work { channels, .. }) = self.work.take() else { return };
        // The server is gone before anyone is told. They are told even if the I/O panics again.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(channels)));
        self.shared.questions.withdraw_all();
        self.shared.lock().lose_driver(self.shared.now(), cause);
    }
}

impl Future for Driver {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { shared, work: Some(work) } = &mut *self else { return Poll::Ready(()) };
        let turn = || catch_unwind(AssertUnwindSafe(|| work.poll(shared, cx)));
        match park::while_driving(shared, turn) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(())) => self.work = None,
            Err(_) => {
                self.abort(&Error::new(ErrorKind::ConnectionClosed, "the client's driver panicked"))
            }
        }
        Poll::Ready(())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.abort(&Error::new(ErrorKind::ConnectionClosed, "the client's driver was dropped"));
    }
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Driver").field(&self.shared).finish()
    }
}

impl Work {
    fn poll(&mut self, shared: &Arc<Shared>, cx: &mut Context<'_>) -> Poll<()> {
        for _ in 0..ROUNDS {
            let now = shared.now();
            self.channels.poll(cx, now, &mut self.inputs);
            self.credentials.poll(cx, now, &self.inputs);
            match self.visit(shared, cx, now) {
                Next::Perform => self.perform(shared),
                Next::Sleep(None) => return Poll::Pending,
                Next::Sleep(Some(alarm)) => {
                    let timer = self.timer.get_or_insert_with(|| shared.io.timer());
                    if timer.poll_until(cx, shared.origin + (alarm - Instant::ZERO)).is_pending() {
                        return Poll::Pending;
                    }
                }
                Next::End => return Poll::Ready(()),
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// Feeds the session and takes its actions, all in one hold of the lock.
    fn visit(&mut self, shared: &Shared, cx: &Context<'_>, now: Instant) -> Next {
        let hub = &mut *shared.lock();
        for input in self.inputs.drain(..) {
            hub.session.handle_input(now, input);
            hub.route_events();
        }
        // First, so that a call that is past its deadline is never handed out.
        hub.session.handle_timeout(now);
        while let Some(action) = hub.session.poll_action() {
            match action {
                Action::Open(channel) | Action::Http(channel, _) => self.open.insert(channel),
                Action::Release(channel) => self.open.remove(&channel),
                _ => false,
            };
            self.actions.push(action);
        }
        hub.route_events();
        // `perform` has left these empty.
        std::mem::swap(&mut self.jobs, &mut hub.driver.jobs);
        if let Place::Hosted(turns, _) = hub.driver.place {
            hub.driver.place = Place::Hosted(turns + 1, Some(park::this_thread()));
        }
        if self.actions.is_empty() && self.jobs.is_empty() {
            self.rest(shared, hub, cx, now)
        } else {
            Next::Perform
        }
    }

    fn perform(&mut self, shared: &Arc<Shared>) {
        for job in self.jobs.drain(..) {
            match job {
                Event::Question(question) => shared.questions.ask(shared, question),
                Event::Withdrawn(question) => {
                    shared.questions.withdraw(question);
                    self.credentials.withdraw(question);
                }
                Event::AuthNeeded(question, challenge) => {
                    self.credentials.request(question, challenge);
                }
                _ => {}
            }
        }
        for mut action in self.actions.drain(..) {
            if let Action::Http(channel, request) = &mut action
                && let Err(cause) = self.credentials.prove(request)
            {
                self.inputs.push(Input::not_sent(*channel, cause));
                continue;
            }
            #[cfg(feature = "tracing")]
            crate::trace::action(&action);
            self.channels.perform(action);
        }
    }

    /// With everything performed: decides whether to end, or how long to sleep.
    fn rest(&mut self, shared: &Shared, hub: &mut Hub, cx: &Context<'_>, now: Instant) -> Next {
        let deadline = hub.session.poll_timeout();
        let unconnected = !matches!(hub.session.state(), State::Connecting | State::Connected);
        let renewing = self.credentials.is_busy();
        let finished = unconnected && deadline.is_none() && self.open.is_empty() && !renewing;
        if hub.has_closed() && !renewing {
            if finished {
                // Keep-alive connections go too.
                self.channels = Channels::new(Arc::clone(&shared.io), shared.server.clone());
            }
            hub.report_closed();
        }
        if finished && (hub.driver.place == Place::OwnThread || hub.abandoned) {
            hub.part_with_driver();
            return Next::End;
        }

        // An alarm that rings early costs one idle turn. Moving it for every call would cost more.
        let kept = hub.driver.alarm.filter(|&alarm| alarm > now);
        let busy = deadline.is_some() || hub.slots.unfinished_count() > 0;
        let mut gathered = None;
        if hub.driver.place == Place::OwnThread {
            (gathered, hub.driver.inlet) = (hub.driver.gathering.alarm(now), self.channels.inlet());
        }
        let (ticks, renewal) = (self.channels.poll_timeout(busy), self.credentials.poll_timeout());
        let alarm = [kept, deadline, gathered, ticks, renewal].into_iter().flatten().min();
        hub.driver.alarm = alarm.map(|alarm| alarm.min(now + LONGEST_SLEEP));
        hub.due.register(&mut hub.driver.waker, cx.waker());
        Next::Sleep(hub.driver.alarm)
    }
}
