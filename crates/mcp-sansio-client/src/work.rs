//! A turn: carrying inputs from the I/O to the session, and its actions back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use mcp_sansio::{Action, Error, ErrorKind, Event, Input, Instant, State};

use crate::auth::{self, MakeSource, Source};
use crate::baton::Rest;
use crate::channels::Channels;
use crate::hub::{Hub, IoState};
use crate::lateness::Lateness;
use crate::questions::Questions;
use crate::shared::{Shared, Taker, Turn, Work};

/// How many batches of actions one turn performs before it lets other tasks and sessions run.
const ROUNDS: usize = 16;

/// How long calls may depend on a caller's reactor alone. A hosted driver's loan never lapses while
/// nothing seems to happen, which is also how a stalled runtime looks.
const LONGEST_TRUST: Duration = Duration::from_millis(100);

/// All the I/O of one session.
pub(crate) struct SessionIo {
    questions: Arc<Questions>,
    credentials: Option<MakeSource>,
    /// `None` while there is no connection and nothing to wait for.
    live: Option<Box<Live>>,
}

struct Live {
    channels: Channels,
    credentials: Box<dyn Source>,
    /// How many channels the session has asked for and not released.
    open: usize,
    lateness: Lateness,
    /// Makes a turn due.
    waker: Waker,
    inputs: Vec<Input>,
    actions: Vec<Action>,
    jobs: Vec<Event>,
}

/// What to do after a visit to the session.
enum Next {
    Perform,
    Sleep(Option<Instant>),
    /// Drop all the I/O, and then see what the session needs.
    Drop,
}

impl SessionIo {
    pub(crate) fn new(questions: Questions, credentials: Option<MakeSource>) -> Self {
        Self { questions: Arc::new(questions), credentials, live: None }
    }

    fn advance(&mut self, shared: &Arc<Shared>, turn: Turn) -> Rest {
        let mut now = turn.now;
        if let Some(live) = self.live.as_ref().filter(|_| turn.has_moved) {
            live.channels.wake_all();
        }
        for round in 0..ROUNDS {
            let live = match &mut self.live {
                Some(live) => live,
                None if !wake_up(&mut shared.lock()) => return Rest::default(),
                none => none.insert(Live::new(shared, self.credentials.as_ref())),
            };
            // Most turns end after two quick rounds, for which one reading of the clock will do.
            if round > 1 {
                now = shared.now();
            }
            live.poll(now, turn.taker == Taker::Library && round == 0);
            let next = live.visit(&mut shared.lock(), now, turn);
            match next {
                Next::Perform => live.perform(shared, &self.questions),
                Next::Sleep(until) => return Rest { until, is_live: true },
                Next::Drop => self.drop_io(),
            }
        }
        Waker::from(Arc::clone(shared)).wake();
        Rest { until: None, is_live: true }
    }

    fn drop_io(&mut self) {
        self.live = None;
        self.questions.withdraw(None);
    }
}

impl Work for SessionIo {
    fn turn(&mut self, shared: &Arc<Shared>, turn: Turn) -> Rest {
        catch_unwind(AssertUnwindSafe(|| self.advance(shared, turn))).unwrap_or_else(|_| {
            // The server is gone before anyone is told. They are told even if the I/O panics again.
            let _ = catch_unwind(AssertUnwindSafe(|| self.drop_io()));
            let cause = Error::new(ErrorKind::ConnectionClosed, "the client's I/O panicked");
            let hub = &mut *shared.lock();
            (hub.slots.driving, hub.io.is_live) = (None, false);
            let _ = catch_unwind(AssertUnwindSafe(|| hub.abort(shared.now(), &cause)));
            Rest::default()
        })
    }
}

/// With no I/O at hand: says whether the session needs some. If not, any `close` is complete.
fn wake_up(hub: &mut Hub) -> bool {
    hub.io = IoState { jobs: std::mem::take(&mut hub.io.jobs), ..IoState::default() };
    hub.io.is_live = hub.needs_turn();
    hub.report_closed();
    hub.io.is_live
}

impl Live {
    fn new(shared: &Arc<Shared>, credentials: Option<&MakeSource>) -> Box<Self> {
        Box::new(Self {
            channels: Channels::new(shared.server.clone()),
            credentials: auth::source(shared, credentials),
            open: 0,
            lateness: Lateness::default(),
            waker: Arc::clone(shared).into(),
            inputs: Vec::new(),
            actions: Vec::new(),
            jobs: Vec::new(),
        })
    }

    /// `has_looked` says that whatever has arrived is known.
    fn poll(&mut self, now: Instant, has_looked: bool) {
        let cx = &mut Context::from_waker(&self.waker);
        self.lateness.advance(now, has_looked);
        self.channels.poll(cx, now, &mut self.inputs);
        self.credentials.poll(cx, now, &self.inputs, self.lateness.may_judge());
    }

    /// Feeds the session and takes its actions, all in one hold of the lock.
    fn visit(&mut self, hub: &mut Hub, now: Instant, turn: Turn) -> Next {
        // The process may have been stopped since this turn read the clock.
        let now = now.max(hub.now);
        hub.io.is_asked = false;
        if hub.io.is_aborted {
            return Next::Drop;
        }
        if let Taker::Caller(call) | Taker::NewLeader(call) = turn.taker {
            hub.slots.driving = call;
        }
        for input in self.inputs.drain(..) {
            hub.session.handle_input(now, input);
            hub.route_events();
        }
        // A call that is past its deadline is never handed out, so actions wait for the judgement.
        if self.lateness.may_judge() || hub.session.poll_timeout().is_none_or(|due| now < due) {
            hub.session.handle_timeout(now);
            while let Some(action) = hub.session.poll_action() {
                match action {
                    Action::Open(_) | Action::Http(..) => self.open += 1,
                    Action::Release(_) => self.open = self.open.saturating_sub(1),
                    _ => {}
                }
                self.actions.push(action);
            }
        }
        hub.route_events();
        hub.slots.driving = None;
        // `perform` has left these empty.
        std::mem::swap(&mut self.jobs, &mut hub.io.jobs);
        if self.actions.is_empty() && self.jobs.is_empty() {
            self.rest(hub, now, turn)
        } else {
            Next::Perform
        }
    }

    fn perform(&mut self, shared: &Arc<Shared>, questions: &Arc<Questions>) {
        for job in self.jobs.drain(..) {
            match job {
                Event::Question(question) => questions.ask(shared, question),
                Event::Withdrawn(question) => {
                    questions.withdraw(Some(question));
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
            match action {
                Action::Open(channel) => self.channels.open(channel, shared.executor(None)),
                #[cfg(feature = "http")]
                Action::Http(channel, request) => {
                    let purpose = crate::http::Purpose::Session;
                    self.channels.send(channel, request, purpose, shared.http_executor());
                }
                action => self.channels.perform(action),
            }
        }
    }

    /// With everything performed: decides whether to let go, or how long to sleep.
    fn rest(&mut self, hub: &mut Hub, now: Instant, turn: Turn) -> Next {
        let deadline = hub.session.poll_timeout();
        let is_tidying = self.credentials.is_busy() || self.channels.is_tidying();
        let is_connected = matches!(hub.session.state(), State::Connecting | State::Connected);
        if !is_tidying {
            if !is_connected && deadline.is_none() && self.open == 0 {
                return Next::Drop;
            }
            hub.report_closed();
        }
        let is_busy = deadline.is_some() || hub.slots.has_unfinished();
        let deadline = earliest(deadline, self.credentials.poll_timeout());
        let distrust = (is_busy && turn.is_lent).then(|| now + LONGEST_TRUST);
        let ticks = earliest(self.channels.poll_timeout(is_busy), distrust);
        hub.io.alarm = earliest(self.lateness.alarm(now, deadline), ticks);
        Next::Sleep(hub.io.alarm)
    }
}

fn earliest(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}
