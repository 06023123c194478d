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

mod interest;
mod shared;

use alloc::collections::VecDeque;
use alloc::string::String;
use core::mem;

use shared::{Consequence, SharedStream};

use super::agreement::Agreement;
use super::context::Context;
use super::event::{CallId, Change, Event};
use super::report::Listening;
use super::request::{Interest, Request};
use crate::base::{
    Budget, Delivery, Error, ErrorKind, GOOD_UPTIME, Instant, Json, LISTEN_PAUSE, Table, Timer,
    Timers,
};

#[derive(Default)]
pub(crate) struct Subscriptions {
    /// By the id of the call that began each.
    all: Table<CallId, Subscription>,
    timers: Timers<CallId>,
    /// The server, while there is a connection.
    server: Option<Agreement>,
    shared: SharedStream,
    steps: VecDeque<Step>,
}

/// What the subscriptions need from other parts.
pub(crate) enum Step {
    /// Start a call for a subscription. Without a request, it only waits for a connection.
    Start {
        call: CallId,
        subscription: CallId,
        request: Option<Request>,
    },
    End(CallId, ErrorKind),
    /// This call is a stream that works, and may stay open for ever.
    LiftLimits(CallId),
    /// Open the shared stream.
    Listen,
    Unsubscribe(String),
    /// The shared stream has broken, so the session may be dead.
    Doubt,
}

struct Subscription {
    interest: Interest,
    stage: Stage,
    /// The session's own calls that are under way for it.
    calls: Table<CallId, ()>,
    /// It has worked once, so the call that began it has ended.
    has_begun: bool,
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

/// Which subscription a message of 2026-07-28 is for (Subscriptions, "Receiving Notifications").
#[derive(Clone, Copy)]
pub(crate) enum Addressee {
    /// It doesn't say.
    Any,
    One(CallId),
    /// It names one that has ended.
    Gone,
}

impl Subscriptions {
    #[inline]
    pub(crate) fn poll_step(&mut self) -> Option<Step> {
        self.steps.pop_front()
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.timers.next()
    }

    pub(crate) fn has_shared_stream(&self) -> bool {
        matches!(self.shared, SharedStream::Opening | SharedStream::Up)
    }

    fn is_modern(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.version.is_modern())
    }
}

/// Setting one up.
impl Subscriptions {
    pub(crate) fn start(&mut self, cx: &mut Context, id: CallId, interest: Interest) {
        if interest == Interest::new() {
            let error = Error::new(ErrorKind::InvalidInput, "the subscription is to nothing");
            return cx.emit(Event::Completed(id, Err(error)));
        }
        let (calls, budget, timer) = Default::default();
        self.all.insert(
            id,
            Subscription {
                interest,
                stage: Stage::Resting,
                calls,
                has_begun: false,
                budget,
                timer,
            },
        );
        self.reopen_shared_stream();
        self.connect(cx, id);
    }

    /// Wakes one whose back-off is over. Says whether there was one.
    pub(crate) fn expire(&mut self, cx: &mut Context) -> bool {
        self.timers.first_due(cx.now).map(|id| self.connect(cx, id)).is_some()
    }

    fn connect(&mut self, cx: &mut Context, id: CallId) {
        let Some(subscription) = self.all.get_mut(id) else { return };
        let call = cx.new_call();
        self.timers.set(id, &mut subscription.timer, None);
        (subscription.stage, subscription.calls) = (Stage::Connecting, Table::default());
        subscription.calls.insert(call, ());
        self.steps.push_back(Step::Start { call, subscription: id, request: None });
    }

    /// One of a subscription's own calls has ended.
    pub(crate) fn end_call(
        &mut self,
        cx: &mut Context,
        id: CallId,
        call: CallId,
        outcome: Result<Json, Error>,
    ) {
        let Some(stage) =
            self.all.get_mut(id).and_then(|it| it.calls.remove(call).map(|()| it.stage))
        else {
            return;
        };
        match (outcome, stage) {
            (Err(error), _) => self.lose(cx, id, error),
            (Ok(_), Stage::Connecting) => self.request(cx, id),
            // Subscriptions, "Graceful Closure".
            (Ok(_), _) if self.is_modern() => self.end_stream(cx, id),
            (Ok(_), _) => self.join_shared_stream(cx, id),
        }
    }

    fn request(&mut self, cx: &mut Context, id: CallId) {
        let Some((server, subscription)) = self.server.as_ref().zip(self.all.get_mut(id)) else {
            return;
        };
        let requests = match interest::requests(&subscription.interest, server) {
            Ok(requests) => requests,
            Err(error) => return self.lose(cx, id, error),
        };
        subscription.stage = Stage::Requesting;
        for request in requests {
            let call = cx.new_call();
            subscription.calls.insert(call, ());
            self.steps.push_back(Step::Start { call, subscription: id, request: Some(request) });
        }
        self.join_shared_stream(cx, id);
    }

    /// A subscription whose requests are all answered works as soon as the shared stream does.
    fn join_shared_stream(&mut self, cx: &mut Context, id: CallId) {
        if !self.all.get(id).is_some_and(|it| it.stage == Stage::Requesting && it.calls.is_empty())
        {
            return;
        }
        match &self.shared {
            SharedStream::None | SharedStream::Opening => {}
            SharedStream::Retrying => self.go_live(cx, id, None),
            SharedStream::Up => self.go_live(cx, id, Some(Change::Missed)),
            SharedStream::Down(error, _) => {
                let change = Change::Interrupted(error.clone());
                self.go_live(cx, id, None);
                cx.emit(Event::Changed(id, change));
            }
        }
    }

    pub(crate) fn take_acknowledgement(
        &mut self,
        cx: &mut Context,
        addressee: Addressee,
        params: &[u8],
    ) {
        let id = match addressee {
            Addressee::One(id) => Some(id),
            Addressee::Any => self.all.select(&|it| it.stage == Stage::Requesting).first().copied(),
            Addressee::Gone => None,
        };
        match id {
            Some(id) if interest::grants_nothing(params) => {
                self.lose(cx, id, interest::nothing_offered())
            }
            Some(id) => self.go_live(cx, id, Some(Change::Missed)),
            None => {}
        }
    }

    /// `again` is what to tell a subscriber for whom this is not the first time.
    fn go_live(&mut self, cx: &mut Context, id: CallId, again: Option<Change>) {
        let Some(subscription) = self.all.get_mut(id).filter(|it| it.stage == Stage::Requesting)
        else {
            return;
        };
        subscription.stage = Stage::Live(cx.now);
        for (call, ()) in subscription.calls.iter() {
            self.steps.push_back(Step::LiftLimits(call));
        }
        if !mem::replace(&mut subscription.has_begun, true) {
            cx.emit(Event::Completed(id, Ok(Json::EMPTY_OBJECT)));
        } else if let Some(change) = again {
            cx.emit(Event::Changed(id, change));
        }
    }
}

/// Keeping them going.
impl Subscriptions {
    /// Passes a change on to the subscribers who want it.
    pub(crate) fn take_change(&mut self, cx: &mut Context, addressee: Addressee, change: &Change) {
        let hearers = match addressee {
            Addressee::One(id) => {
                self.go_live(cx, id, Some(Change::Missed));
                [id].into()
            }
            Addressee::Any => {
                self.all.select(&|it| it.has_begun && interest::covers(&it.interest, change))
            }
            Addressee::Gone => return,
        };
        for id in hearers {
            self.all.get_mut(id).into_iter().for_each(|it| it.budget.refill());
            cx.emit(Event::Changed(id, change.clone()));
        }
    }

    pub(crate) fn take_stream_news(&mut self, cx: &mut Context, news: Listening) {
        let live = self.all.select(&|it| matches!(it.stage, Stage::Live(_)));
        match self.shared.take_news(news) {
            Consequence::None => {}
            Consequence::Doubt { was_refused } => {
                self.steps.push_back(Step::Doubt);
                for id in live.into_iter().filter(|_| was_refused) {
                    self.lose(
                        cx,
                        id,
                        Error::new(
                            ErrorKind::ConnectionClosed,
                            "the notification stream was refused",
                        ),
                    );
                }
            }
            Consequence::Settled(change) => {
                if let Some(change) = change {
                    live.into_iter().for_each(|id| cx.emit(Event::Changed(id, change.clone())));
                }
                self.all
                    .select(&|_| true)
                    .into_iter()
                    .for_each(|id| self.join_shared_stream(cx, id));
            }
        }
    }

    /// The server has ended a subscription's `subscriptions/listen`.
    pub(crate) fn end_stream(&mut self, cx: &mut Context, id: CallId) {
        let error = Error::new(ErrorKind::ConnectionClosed, "the server ended the subscription");
        self.lose(cx, id, error.with_delivery(Delivery::Answered));
    }

    /// A subscription has stopped working. It is set up again after a back-off, if its budget allows.
    fn lose(&mut self, cx: &mut Context, id: CallId, error: Error) {
        let Some(subscription) = self.all.get_mut(id) else { return };
        if !subscription.has_begun {
            return self.end(cx, id, error);
        }
        if matches!(subscription.stage, Stage::Live(since) if cx.now - since >= GOOD_UPTIME) {
            subscription.budget.refill();
        }
        let limit = cx.settings.limits.reconnects;
        // Trying again would only meet the same, or open one login page after another.
        let is_futile = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Unauthorized);
        let pause = subscription.budget.spend(limit, &mut cx.jitter).filter(|_| !is_futile);
        let wake = pause.map(|pause| {
            cx.now + pause.max(error.retry_after().unwrap_or_default()).max(LISTEN_PAUSE)
        });
        self.timers.set(id, &mut subscription.timer, wake);
        subscription.stage = if wake.is_some() { Stage::Resting } else { Stage::Spent };
        subscription.end_calls(&mut self.steps, ErrorKind::Cancelled);
        if wake.is_none() {
            let error = if is_futile { error } else { cx.settings.limits.out_of_reconnects(error) };
            cx.emit(Event::Changed(id, Change::Interrupted(error)));
        }
    }

    /// The connection is gone. One that is still being set up gets one try on the next.
    pub(crate) fn disconnect(&mut self, cx: &mut Context, error: &Error) {
        (self.server, self.shared) = (None, SharedStream::None);
        for id in self.all.select(&|it| matches!(it.stage, Stage::Requesting | Stage::Live(_))) {
            let Some(subscription) = self.all.get_mut(id) else { continue };
            if !subscription.has_begun && subscription.budget.spend(1, &mut cx.jitter).is_some() {
                subscription.end_calls(&mut self.steps, ErrorKind::Cancelled);
                self.connect(cx, id);
            } else {
                self.lose(cx, id, error.clone());
            }
        }
    }

    /// There is a new connection.
    pub(crate) fn reconnect(&mut self, cx: &mut Context, server: Agreement) {
        if !server.version.is_modern() {
            self.shared = SharedStream::Opening;
            self.steps.push_back(Step::Listen);
        }
        self.server = Some(server);
        self.all
            .select(&|it| matches!(it.stage, Stage::Resting | Stage::Spent))
            .into_iter()
            .for_each(|id| self.connect(cx, id));
    }

    /// A call has succeeded, so whatever gave up gets a new budget.
    pub(crate) fn revive(&mut self, cx: &mut Context) {
        self.reopen_shared_stream();
        for id in self.all.select(&|it| it.stage == Stage::Spent) {
            self.all.get_mut(id).into_iter().for_each(|it| it.budget.refill());
            self.connect(cx, id);
        }
    }

    fn reopen_shared_stream(&mut self) {
        if self.shared.reopen(!self.all.is_empty()) {
            self.steps.push_back(Step::Listen);
        }
    }

    /// Ends a subscription, if `id` is one. `why` is the outcome of its call, if that is still open.
    pub(crate) fn end(&mut self, cx: &mut Context, id: CallId, why: Error) {
        let Some(mut ended) = self.all.remove(id) else { return };
        self.timers.set(id, &mut ended.timer, None);
        cx.events.forget_subscription(id);
        let is_closing = why.kind() == ErrorKind::Closed;
        let kind = if is_closing { ErrorKind::Closed } else { ErrorKind::Cancelled };
        ended.end_calls(&mut self.steps, kind);
        if !ended.has_begun {
            let may_have_run =
                ended.stage == Stage::Requesting && why.delivery() == Delivery::NotRun;
            cx.emit(Event::Completed(
                id,
                Err(if may_have_run { why.with_delivery(Delivery::MayHaveRun) } else { why }),
            ));
        }
        if self.server.is_some()
            && !self.is_modern()
            && matches!(ended.stage, Stage::Requesting | Stage::Live(_))
        {
            let others = self.all.iter().map(|(_, other)| &other.interest);
            for uri in interest::left_over(ended.interest, others) {
                self.steps.push_back(Step::Unsubscribe(uri));
            }
        }
    }

    /// Ends those that have not worked yet, whose calls are therefore still open.
    pub(crate) fn end_starting(&mut self, cx: &mut Context, why: &Error) {
        self.all
            .select(&|it| !it.has_begun)
            .into_iter()
            .for_each(|id| self.end(cx, id, why.clone()));
    }

    /// The session is closing, so the server needs no word of each.
    pub(crate) fn end_all(&mut self, cx: &mut Context, why: &Error) {
        (self.server, self.shared) = (None, SharedStream::None);
        self.all.select(&|_| true).into_iter().for_each(|id| self.end(cx, id, why.clone()));
    }
}

impl Subscription {
    fn end_calls(&mut self, steps: &mut VecDeque<Step>, kind: ErrorKind) {
        while let Some((call, ())) = self.calls.pop_first() {
            steps.push_back(Step::End(call, kind));
        }
    }
}
