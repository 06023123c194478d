//! The endpoint with its handlers: it turns each event into work, and takes that work's outcome.

use std::any::Any;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;

use mcp_sansio::server::{
    Bearer, Denial, Endpoint, EndpointAction, EndpointEvent, EntryId, Incoming, Outcome, Principal,
    Questions, RequestHead, Ticket,
};
use mcp_sansio::{Channel, Input, Instant};

use crate::drive::{Hub, Machine, Work};
use crate::flag::Flag;
use crate::pool::Pool;

/// How many handlers of notifications can be under way, and how many checks of tokens. The endpoint
/// counts only requests.
const MAX_UNCOUNTED: usize = 4096;

/// Packs up a handler's work. It is called under the lock, so it runs none of that work.
pub(crate) type Start<T> = Box<dyn Fn(T) -> Work + Send + Sync>;

pub(crate) struct Handler {
    pub(crate) start: Start<Duty>,
    /// Whether its call becomes a task before it begins.
    pub(crate) detaches: bool,
}

/// What is fixed before serving begins.
#[derive(Default)]
pub(crate) struct Fixtures {
    pub(crate) fallback: Option<Handler>,
    pub(crate) verifier: Option<Start<Check>>,
    pub(crate) shared: Vec<Arc<dyn Any + Send + Sync>>,
    pub(crate) pool: Arc<Pool>,
}

pub(crate) struct Host {
    pub(crate) endpoint: Endpoint,
    pub(crate) handlers: HashMap<EntryId, Handler>,
    pub(crate) fixtures: Fixtures,
    hub: Weak<Hub<Self>>,
    turns: HashMap<Ticket, Arc<Turn>>,
    /// How many turns each pipe has under way.
    pipes: HashMap<Channel, usize>,
    /// The pipe that gave the latest input, and so the events that are polled next.
    source: Option<Channel>,
    /// Logs that wait for room.
    cramped: Vec<(Ticket, Waker)>,
    notifications: usize,
    checks: usize,
    hasher: RandomState,
}

/// One entry into a handler.
pub(crate) struct Turn {
    pub(crate) hub: Arc<Hub<Host>>,
    pub(crate) request: Incoming,
    pub(crate) cancelled: Flag,
    /// All that it has found unanswered, and the state to go with that.
    pub(crate) questions: Mutex<Questions>,
    pipe: Option<Channel>,
    is_notification: bool,
}

/// The duty to end a turn. Its drop does that, so no panic and no runtime that stops can leave a request open.
pub(crate) struct Duty {
    pub(crate) turn: Arc<Turn>,
    pub(crate) outcome: Outcome,
}

/// The same for the verdict on a token.
pub(crate) struct Check {
    hub: Arc<Hub<Host>>,
    pub(crate) bearer: Bearer,
    pub(crate) verdict: Option<Result<Principal, Denial>>,
}

impl Host {
    pub(crate) fn new(endpoint: Endpoint, fixtures: Fixtures, hub: Weak<Hub<Self>>) -> Self {
        let (handlers, turns, pipes, cramped, hasher) = Default::default();
        let (source, notifications, checks) = (None, 0, 0);
        Self {
            endpoint,
            handlers,
            fixtures,
            hub,
            turns,
            pipes,
            source,
            cramped,
            notifications,
            checks,
            hasher,
        }
    }

    pub(crate) fn wake_on_room(&mut self, ticket: Ticket, waker: &Waker) {
        if !self.cramped.iter().any(|(it, known)| *it == ticket && known.will_wake(waker)) {
            self.cramped.push((ticket, waker.clone()));
        }
    }

    /// The pool's lane for a turn: one for each handler of each client, as far as clients can be told apart.
    pub(crate) fn lane(&self, turn: &Turn) -> u64 {
        let request = &turn.request;
        let client = request.principal().map(Principal::id).or(request.header("Mcp-Session-Id"));
        self.hasher.hash_one((client, turn.pipe, request.entry()))
    }

    fn take(&mut self, now: Instant, event: EndpointEvent) -> Option<Work> {
        match event {
            EndpointEvent::Request(request) => self.begin(now, request, false),
            EndpointEvent::Notification(_) if self.notifications >= MAX_UNCOUNTED => {
                self.report("a notification was dropped, since too many are being handled".into())
            }
            EndpointEvent::Notification(request) => self.begin(now, request, true),
            EndpointEvent::Cancelled(ticket) => {
                let turn = self.forget(ticket)?;
                Some(Work::call(move || turn.cancelled.raise()))
            }
            EndpointEvent::Verify(bearer) => self.verify(now, bearer),
            EndpointEvent::Diagnostic(diagnostic) => self.report(diagnostic.to_string()),
            _ => None,
        }
    }

    fn begin(&mut self, now: Instant, request: Incoming, is_notification: bool) -> Option<Work> {
        let (hub, ticket) = (self.hub.upgrade()?, request.ticket());
        let handler =
            request.entry().map_or(self.fixtures.fallback.as_ref(), |it| self.handlers.get(&it));
        // It was removed while the request waited for answers.
        let Some(handler) = handler else {
            self.endpoint.respond(now, ticket, Outcome::NotFound);
            return None;
        };
        if handler.detaches {
            self.endpoint.detach(now, ticket);
        }
        let (cancelled, questions) = Default::default();
        let turn = Arc::new(Turn {
            hub,
            request,
            cancelled,
            questions,
            pipe: self.source,
            is_notification,
        });
        if is_notification {
            self.notifications += 1;
        } else {
            self.turns.insert(ticket, turn.clone());
        }
        if let Some(load) = turn.pipe.and_then(|pipe| self.pipes.get_mut(&pipe)) {
            *load += 1;
        }
        Some((handler.start)(Duty { turn, outcome: Outcome::Crashed }))
    }

    fn verify(&mut self, now: Instant, bearer: Bearer) -> Option<Work> {
        let cause = match &self.fixtures.verifier {
            None => "the server has no hook that verifies tokens",
            Some(_) if self.checks >= MAX_UNCOUNTED => "too many tokens are being checked",
            Some(start) => {
                let hub = self.hub.upgrade()?;
                self.checks += 1;
                return Some(start(Check { hub, bearer, verdict: None }));
            }
        };
        self.endpoint.authorize(now, bearer.channel(), Err(Denial::Unavailable(cause.into())));
        self.report(cause.into())
    }

    fn forget(&mut self, ticket: Ticket) -> Option<Arc<Turn>> {
        self.turns.remove(&ticket).inspect(|turn| self.unload(turn))
    }

    fn unload(&mut self, turn: &Turn) {
        if let Some(load) = turn.pipe.and_then(|pipe| self.pipes.get_mut(&pipe)) {
            *load -= 1;
        }
    }

    fn report(&self, message: String) -> Option<Work> {
        let hub = self.hub.upgrade()?;
        Some(Work::call(move || hub.report(&message)))
    }
}

impl Drop for Duty {
    fn drop(&mut self) {
        let (turn, outcome) = (&self.turn, std::mem::replace(&mut self.outcome, Outcome::Crashed));
        if !turn.is_notification {
            return turn.hub.with(|host, now| {
                host.forget(turn.request.ticket());
                host.endpoint.respond(now, turn.request.ticket(), outcome);
            });
        }
        turn.hub.with(|host, _| {
            host.notifications -= 1;
            host.unload(turn);
        });
        if let Outcome::Failed(reason) | Outcome::InvalidArguments(reason) = outcome {
            turn.hub.report(&format!("the handler of a notification failed: {reason}"));
        }
    }
}

impl Check {
    pub(crate) fn pool(&self) -> Arc<Pool> {
        self.hub.peek(|host| host.fixtures.pool.clone())
    }
}

impl Drop for Check {
    fn drop(&mut self) {
        let crashed = || Err(Denial::Unavailable("the hook that verifies tokens crashed".into()));
        let verdict = self.verdict.take().unwrap_or_else(crashed);
        self.hub.with(|host, now| {
            host.checks -= 1;
            host.endpoint.authorize(now, self.bearer.channel(), verdict);
        });
    }
}

impl Machine for Host {
    fn open_pipe(&mut self, now: Instant) -> Channel {
        let channel = self.endpoint.open_pipe(now);
        self.pipes.insert(channel, 0);
        channel
    }

    fn open_http(&mut self, now: Instant, head: RequestHead) -> Channel {
        self.endpoint.open_http(now, head)
    }

    fn handle_input(&mut self, now: Instant, input: Input) {
        self.source = Some(input.channel()).filter(|channel| self.pipes.contains_key(channel));
        self.endpoint.handle_input(now, input);
    }

    fn wants_input(&self, channel: Channel) -> bool {
        self.endpoint.wants_input(channel)
    }

    fn load(&self, pipe: Channel) -> usize {
        self.pipes.get(&pipe).copied().unwrap_or_default()
    }

    fn poll_action(&mut self) -> Option<EndpointAction> {
        let action = self.endpoint.poll_action()?;
        if let EndpointAction::End(channel, _) | EndpointAction::Abort(channel) = &action {
            self.pipes.remove(channel);
        }
        Some(action)
    }

    fn poll_work(&mut self, now: Instant) -> Option<Work> {
        while let Some(event) = self.endpoint.poll_event() {
            if let Some(work) = self.take(now, event) {
                return Some(work);
            }
        }
        self.source = None;
        let roomy = self.cramped.iter().position(|&(ticket, _)| self.endpoint.has_room(ticket))?;
        let (_, waker) = self.cramped.swap_remove(roomy);
        Some(Work::call(move || waker.wake()))
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.endpoint.poll_timeout()
    }

    fn handle_timeout(&mut self, now: Instant) {
        self.endpoint.handle_timeout(now);
    }

    fn shutdown(&mut self, now: Instant) {
        self.endpoint.shutdown(now);
    }

    fn is_closed(&self) -> bool {
        self.endpoint.is_closed()
    }
}
