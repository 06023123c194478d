//! Subscriptions, which outlive streams and connections, within a reconnect budget.
//!
//! | Stage      | Leaves it                               | For                                |
//! |------------|-----------------------------------------|------------------------------------|
//! | Connecting | there is a connection                   | Requesting                         |
//! | Requesting | the server agrees, and a stream is up   | Live                               |
//! | any        | its stream, request or connection fails | Resting, or Spent with no budget   |
//! | Resting    | its back-off ends, or a new connection  | Connecting                         |
//! | Spent      | a call succeeds, or a new connection    | Connecting                         |
//!
//! In 2026-07-28 each has a `subscriptions/listen` of its own. Before, all share the GET stream or
//! the pipe, and only resources need a request.

mod changes;
mod listen;
mod shared;

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::mem;

use listen::{ended_by_the_server, listen_request};
use shared::SharedStream;

use super::Session;
use super::calls::Owner;
use crate::budget::{Budget, GOOD_UPTIME, LISTEN_PAUSE};
use crate::table::Table;
use crate::timers::{Timer, Timers};
use crate::wire::Object;
use crate::{CallId, Change, Delivery, Error, ErrorKind, Event, Instant, Interest, Json, Request};

pub(super) struct Subscriptions {
    all: Table<Subscription>,
    timers: Timers<CallId>,
    shared: SharedStream,
}

struct Subscription {
    interest: Interest,
    stage: Stage,
    /// The session's own calls that are under way for it.
    calls: BTreeSet<CallId>,
    /// It has worked once, so the call that began it has ended.
    begun: bool,
    budget: Budget,
    timer: Timer,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Connecting,
    Requesting,
    Live(Instant),
    Resting,
    Spent,
}

impl Subscriptions {
    pub(super) fn new() -> Self {
        Self { all: Table::default(), timers: Timers::new(), shared: SharedStream::None }
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.timers.next()
    }

    pub(super) fn has_shared_stream(&self) -> bool {
        matches!(self.shared, SharedStream::Opening | SharedStream::Up)
    }

    fn select(&self, wanted: impl Fn(&Subscription) -> bool) -> Vec<CallId> {
        self.all.iter().filter(|(_, it)| wanted(it)).map(|(id, _)| CallId(id)).collect()
    }

    fn live(&self) -> Vec<CallId> {
        self.select(|it| matches!(it.stage, Stage::Live(_)))
    }
}

impl Session {
    pub(super) fn start_subscription(&mut self, interest: Interest) -> CallId {
        let id = self.calls.new_id();
        let empty = || Error::new(ErrorKind::InvalidInput, "the subscription is to nothing");
        if let Some(error) = self.refusal(0).or_else(|| (interest == Interest::new()).then(empty)) {
            self.events.push(Event::Completed(id, Err(error)));
            return id;
        }
        let (stage, budget, timer) = (Stage::Resting, Budget::default(), Timer::default());
        self.subscriptions.all.insert(
            id.0,
            Subscription { interest, stage, calls: BTreeSet::new(), begun: false, budget, timer },
        );
        self.reopen_shared_stream();
        self.connect_subscription(id);
        id
    }

    fn connect_subscription(&mut self, id: CallId) {
        let call = self.await_connection(Owner::Subscription(id));
        let Some(subscription) = self.subscriptions.all.get_mut(id.0) else { return };
        self.subscriptions.timers.set(id, &mut subscription.timer, None);
        (subscription.stage, subscription.calls) = (Stage::Connecting, [call].into());
    }

    /// Says whether a subscription's back-off was over.
    pub(super) fn wake_subscription(&mut self) -> bool {
        self.subscriptions
            .timers
            .first_due(self.now)
            .map(|id| self.connect_subscription(id))
            .is_some()
    }

    pub(super) fn end_subscription_call(
        &mut self,
        id: CallId,
        call: CallId,
        outcome: Result<Json, Error>,
    ) {
        let Some(subscription) =
            self.subscriptions.all.get_mut(id.0).filter(|it| it.calls.contains(&call))
        else {
            return;
        };
        subscription.calls.remove(&call);
        let modern = self.connection.hello().is_some_and(|hello| hello.version.is_modern());
        match (outcome, subscription.stage) {
            (Err(error), _) => self.lose_subscription(id, error),
            (Ok(_), Stage::Connecting) => self.request_subscription(id),
            (Ok(_), _) if modern => self.lose_subscription(id, ended_by_the_server()),
            (Ok(_), _) => self.finish_legacy_subscription(id),
        }
    }

    fn request_subscription(&mut self, id: CallId) {
        let (Some(hello), Some(subscription)) =
            (self.connection.hello(), self.subscriptions.all.get_mut(id.0))
        else {
            return;
        };
        let interest = &subscription.interest;
        // The flags inside a capability are too often wrong to go by.
        let wanted = [
            ("tools", interest.tools),
            ("prompts", interest.prompts),
            ("resources", interest.resources),
        ];
        let requests: Vec<Request> = if hello.version.is_modern() {
            [listen_request(interest)].into()
        } else if interest.uris.is_empty()
            && !wanted.iter().any(|&(name, wanted)| wanted && hello.has_capability(name))
        {
            return self.lose_subscription(id, nothing_offered());
        } else {
            interest
                .uris
                .iter()
                .map(|uri| Request::new("resources/subscribe", serde_json::json!({"uri": uri})))
                .collect()
        };
        subscription.stage = Stage::Requesting;
        let calls = requests
            .into_iter()
            .map(|request| self.start_call(Owner::Subscription(id), request))
            .collect();
        if let Some(subscription) = self.subscriptions.all.get_mut(id.0) {
            subscription.calls = calls;
        }
        self.finish_legacy_subscription(id);
    }

    /// `again` is what to tell a subscriber for whom this is not the first time.
    fn go_live(&mut self, id: CallId, again: Option<Change>) {
        let Some(subscription) =
            self.subscriptions.all.get_mut(id.0).filter(|it| it.stage == Stage::Requesting)
        else {
            return;
        };
        subscription.stage = Stage::Live(self.now);
        for &listen in &subscription.calls {
            self.calls.adjust_clock(listen, |clock| clock.lift_limits());
        }
        if !mem::replace(&mut subscription.begun, true) {
            self.events.push(Event::Completed(id, Ok(Json::EMPTY_OBJECT)));
        } else if let Some(change) = again {
            self.events.push(Event::Changed(id, change));
        }
    }

    fn lose_subscription(&mut self, id: CallId, error: Error) {
        let Some(subscription) = self.subscriptions.all.get_mut(id.0) else { return };
        if !subscription.begun {
            return self.end_subscription(id, || error);
        }
        if matches!(subscription.stage, Stage::Live(since) if self.now - since >= GOOD_UPTIME) {
            subscription.budget.refill();
        }
        let limit = self.config.limits.reconnects;
        // Trying again would only open one login page after another.
        let is_hopeless = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Unauthorized);
        let delay =
            subscription.budget.spend(limit, self.transport.jitter()).filter(|_| !is_hopeless);
        let wake = delay.map(|delay| {
            self.now + delay.max(error.retry_after().unwrap_or_default()).max(LISTEN_PAUSE)
        });
        self.subscriptions.timers.set(id, &mut subscription.timer, wake);
        subscription.stage = if wake.is_some() { Stage::Resting } else { Stage::Spent };
        let calls = mem::take(&mut subscription.calls);
        self.cancel_own_calls(calls);
        if wake.is_none() {
            let error = if is_hopeless {
                error
            } else {
                error.remark(format_args!("gave up: the limit max_reconnects is {limit}"))
            };
            self.events.push(Event::Changed(id, Change::Interrupted(error)));
        }
    }

    fn cancel_own_calls(&mut self, calls: BTreeSet<CallId>) {
        let kind = if self.connection.closed { ErrorKind::Closed } else { ErrorKind::Cancelled };
        calls.into_iter().for_each(|call| {
            self.end_call(call, Err(Error::new(kind, "the subscription has ended")))
        });
    }

    pub(super) fn end_subscription(&mut self, id: CallId, why: impl FnOnce() -> Error) {
        let Some(mut ended) = self.subscriptions.all.remove(id.0) else { return };
        self.subscriptions.timers.set(id, &mut ended.timer, None);
        self.events.forget_subscription(id);
        self.cancel_own_calls(ended.calls);
        if !ended.begun {
            let error = why();
            let unsure = ended.stage == Stage::Requesting && error.delivery() == Delivery::NotRun;
            let error = if unsure { error.with_delivery(Delivery::MayHaveRun) } else { error };
            self.events.push(Event::Completed(id, Err(error)));
        }
        let legacy = self.connection.hello().is_some_and(|hello| !hello.version.is_modern());
        if legacy
            && !self.connection.closed
            && matches!(ended.stage, Stage::Requesting | Stage::Live(_))
        {
            let mut unwanted: BTreeSet<_> = ended.interest.uris.iter().collect();
            for uri in self.subscriptions.all.iter().flat_map(|(_, other)| &other.interest.uris) {
                unwanted.remove(uri);
            }
            for uri in unwanted {
                let mut params = Object::new();
                params.string("uri", uri);
                self.send_aside("resources/unsubscribe", params);
            }
        }
    }

    pub(super) fn end_subscriptions(&mut self, why: impl Fn() -> Error) {
        self.subscriptions
            .select(|_| true)
            .into_iter()
            .for_each(|id| self.end_subscription(id, &why));
        self.subscriptions.shared = SharedStream::None;
    }

    /// The connection is gone. One that is still being set up moves on to the next.
    pub(super) fn interrupt_subscriptions(&mut self, error: &Error) {
        self.subscriptions.shared = SharedStream::None;
        for id in
            self.subscriptions.select(|it| matches!(it.stage, Stage::Requesting | Stage::Live(_)))
        {
            let Some(subscription) = self.subscriptions.all.get_mut(id.0) else { continue };
            if !subscription.begun
                && subscription.budget.spend(1, self.transport.jitter()).is_some()
            {
                let calls = mem::take(&mut subscription.calls);
                self.cancel_own_calls(calls);
                self.connect_subscription(id);
            } else {
                self.lose_subscription(id, error.clone());
            }
        }
    }

    /// There is a new connection.
    pub(super) fn restore_subscriptions(&mut self, modern: bool) {
        if !modern {
            self.subscriptions.shared = SharedStream::Opening;
            self.transport.listen();
        }
        let idle =
            self.subscriptions.select(|it| matches!(it.stage, Stage::Resting | Stage::Spent));
        idle.into_iter().for_each(|id| self.connect_subscription(id));
    }

    /// A call has succeeded, so whatever gave up gets a new budget.
    pub(super) fn revive_subscriptions(&mut self) {
        self.reopen_shared_stream();
        for id in self.subscriptions.select(|it| it.stage == Stage::Spent) {
            if let Some(subscription) = self.subscriptions.all.get_mut(id.0) {
                subscription.budget.refill();
            }
            self.connect_subscription(id);
        }
    }
}

fn nothing_offered() -> Error {
    Error::new(ErrorKind::Unsupported, "the server offers none of these notifications")
}
