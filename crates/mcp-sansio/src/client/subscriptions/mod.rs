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
mod news;

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

pub(crate) use self::news::{Addressee, News};
use super::agreement::Agreement;
use super::context::Context;
use super::event::{CallId, Change, Event};
use super::interest::Interest;
use super::report::StreamState;
use super::request::Request;
use crate::base::{
    Budget, Delivery, Error, ErrorKind, GOOD_UPTIME, Instant, Json, LISTEN_PAUSE, Table, Timer,
    Timers,
};
use crate::wire::Trouble;

#[derive(Default)]
pub(crate) struct Subscriptions {
    /// By the id of the call that began each.
    all: Table<CallId, Subscription>,
    timers: Timers<CallId>,
    /// The server, while there is a connection.
    server: Option<Agreement>,
    shared: StreamState,
    steps: VecDeque<Step>,
    /// Set by the first subscription, so that a program which makes none links none of their code.
    react: Option<fn(&mut Self, &mut Context, News<'_>)>,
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
    Unsubscribe(String),
}

struct Subscription {
    interest: Interest,
    stage: Stage,
    /// The session's own calls that are under way for it, each with its resource if it is for one.
    calls: Table<CallId, Option<String>>,
    /// The parts that the server has refused this time, and those of which the subscriber knows.
    refused: Interest,
    known_refused: Interest,
    /// It has worked once, so the call that began it has ended.
    has_begun: bool,
    /// It is to the lists of a relay's older host, so nobody would ask again if it failed.
    is_unasked: bool,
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

    /// How the connection stands is kept for a later subscription too.
    #[inline]
    pub(crate) fn take(&mut self, cx: &mut Context, news: News<'_>) {
        match news {
            News::Connected(server) => self.server = Some(server.clone()),
            News::SharedStream(state, _) => self.shared = state.clone(),
            News::Disconnected(_) | News::Closing(_) => {
                (self.server, self.shared) = (None, StreamState::Pending)
            }
            _ => {}
        }
        if let Some(react) = self.react {
            react(self, cx, news);
        }
    }

    fn react(&mut self, cx: &mut Context, news: News<'_>) {
        match news {
            News::Connected(_) => self.reconnect(cx),
            News::Disconnected(error) => self.disconnect(cx, error),
            News::SharedStream(_, change) => self.take_stream_state(cx, change),
            News::SharedStreamRefused => self.lose_shared_stream(cx),
            News::CallEnded { subscription, call, error } => {
                self.end_call(cx, subscription, call, error.cloned())
            }
            News::Acknowledged(to, params) => self.take_acknowledgement(cx, to, params),
            News::Changed(to, change) => self.take_change(cx, to, change),
            News::StreamEnded(id) => self.end_stream(cx, id),
            News::Rested => _ = self.timers.first_due(cx.now).map(|id| self.connect(cx, id)),
            News::Served => self.revive(cx),
            News::Cancelled(id, why) => self.end(cx, id, why.clone()),
            News::Aborted(why) => self.end_where(cx, why, &|it| !it.has_begun),
            // With the server forgotten, it gets no word of each.
            News::Closing(why) => self.end_where(cx, why, &|_| true),
        }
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
        self.react = Some(Self::react);
        let (calls, budget, timer) = Default::default();
        let is_unasked =
            interest.uris.is_empty() && cx.settings.host().is_some_and(|host| !host.is_modern());
        self.all.insert(
            id,
            Subscription {
                interest,
                stage: Stage::Resting,
                calls,
                refused: Interest::new(),
                known_refused: Interest::new(),
                has_begun: false,
                is_unasked,
                budget,
                timer,
            },
        );
        self.connect(cx, id);
    }

    fn connect(&mut self, cx: &mut Context, id: CallId) {
        let Some(subscription) = self.all.get_mut(id) else { return };
        let call = cx.new_call();
        self.timers.set(id, &mut subscription.timer, None);
        (subscription.stage, subscription.calls) = (Stage::Connecting, Table::default());
        subscription.calls.insert(call, None);
        self.steps.push_back(Step::Start { call, subscription: id, request: None });
    }

    fn end_call(&mut self, cx: &mut Context, id: CallId, call: CallId, error: Option<Error>) {
        let Some(subscription) = self.all.get_mut(id) else { return };
        let Some(uri) = subscription.calls.remove(call) else { return };
        match (error, subscription.stage) {
            (Some(error), _)
                if uri.is_some()
                    && error.delivery() == Delivery::Answered
                    && is_refusal(&error) =>
            {
                subscription.refused.uris.extend(uri);
                if !self.end_if_all_refused(cx, id, error.with_kind(ErrorKind::Unsupported)) {
                    self.join_shared_stream(cx, id);
                }
            }
            (Some(error), _) => self.lose(cx, id, error),
            (None, Stage::Connecting) => self.request(cx, id),
            // Subscriptions, "Graceful Closure".
            (None, _) if self.is_modern() => self.end_stream(cx, id),
            (None, _) => self.join_shared_stream(cx, id),
        }
    }

    fn request(&mut self, cx: &mut Context, id: CallId) {
        let Some((server, subscription)) = self.server.as_ref().zip(self.all.get_mut(id)) else {
            return;
        };
        subscription.refused = match server.version.is_modern() {
            true => Interest::new(),
            false => interest::unannounced(&subscription.interest, server),
        };
        let requests = interest::requests(&subscription.interest, server);
        if self.end_if_all_refused(cx, id, interest::nothing_offered()) {
            return;
        }
        let Some(subscription) = self.all.get_mut(id) else { return };
        subscription.stage = Stage::Requesting;
        for (request, uri) in requests {
            let call = cx.new_call();
            subscription.calls.insert(call, uri);
            self.steps.push_back(Step::Start { call, subscription: id, request: Some(request) });
        }
        self.join_shared_stream(cx, id);
    }

    /// This is the one rule for both eras. Says whether it has ended the subscription, or this try.
    fn end_if_all_refused(&mut self, cx: &mut Context, id: CallId, error: Error) -> bool {
        let is_futile = self.server.as_ref().zip(self.all.get(id)).is_some_and(|(server, it)| {
            interest::is_all(&it.interest, &it.refused)
                && !interest::may_be_unannounced(&it.interest, server)
        });
        if is_futile {
            self.lose(cx, id, error);
        }
        is_futile
    }

    /// A subscription whose requests are all answered works as soon as the shared stream does.
    fn join_shared_stream(&mut self, cx: &mut Context, id: CallId) {
        if !self.all.get(id).is_some_and(|it| it.stage == Stage::Requesting && it.calls.is_empty())
        {
            return;
        }
        match &self.shared {
            StreamState::Pending => {}
            StreamState::Retrying => self.go_live(cx, id, None),
            StreamState::Up => self.go_live(cx, id, Some(Change::Missed)),
            StreamState::Down(error) => {
                let change = Change::Interrupted(error.clone());
                self.go_live(cx, id, None);
                cx.emit(Event::Changed(id, change));
            }
        }
    }

    fn take_acknowledgement(&mut self, cx: &mut Context, addressee: Addressee, params: &[u8]) {
        let id = match addressee {
            Addressee::One(id) => Some(id),
            Addressee::Any => self.all.select(&|it| it.stage == Stage::Requesting).first().copied(),
            Addressee::Gone => None,
        };
        let Some((id, subscription)) = id.and_then(|id| Some((id, self.all.get_mut(id)?))) else {
            return;
        };
        subscription.refused = interest::ungranted(&subscription.interest, params);
        let is_idle = interest::is_all(&subscription.interest, &subscription.refused);
        if self.end_if_all_refused(cx, id, interest::nothing_offered()) {
            return;
        }
        self.go_live(cx, id, Some(Change::Missed));
        // Nothing will come on its stream, which the server is about to end.
        if let Some(subscription) = self.all.get_mut(id).filter(|_| is_idle) {
            subscription.end_calls(&mut self.steps, ErrorKind::Cancelled);
        }
    }

    /// `again` is what to tell a subscriber for whom this is not the first time.
    fn go_live(&mut self, cx: &mut Context, id: CallId, again: Option<Change>) {
        let Some(subscription) = self.all.get_mut(id).filter(|it| it.stage == Stage::Requesting)
        else {
            return;
        };
        subscription.stage = Stage::Live(cx.now);
        for (call, _) in subscription.calls.iter() {
            self.steps.push_back(Step::LiftLimits(call));
        }
        if !mem::replace(&mut subscription.has_begun, true) {
            cx.emit(Event::Completed(id, Ok(Json::EMPTY_OBJECT)));
        } else if let Some(change) = again {
            cx.emit(Event::Changed(id, change));
        }
        if subscription.known_refused != subscription.refused {
            subscription.known_refused = subscription.refused.clone();
            interest::each_part(&subscription.refused, &mut |part| {
                cx.emit(Event::Changed(id, Change::Refused(part.into())));
            });
        }
    }
}

/// Keeping them going.
impl Subscriptions {
    /// Passes a change on to the subscribers who want it.
    fn take_change(&mut self, cx: &mut Context, addressee: Addressee, change: &Change) {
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

    /// The subscriptions that work hear `change`.
    fn take_stream_state(&mut self, cx: &mut Context, change: Option<&Change>) {
        if let Some(change) = change {
            self.live().into_iter().for_each(|id| cx.emit(Event::Changed(id, change.clone())));
        }
        self.all.select(&|_| true).into_iter().for_each(|id| self.join_shared_stream(cx, id));
    }

    fn lose_shared_stream(&mut self, cx: &mut Context) {
        let error = Error::new(ErrorKind::ConnectionClosed, "the notification stream was refused");
        self.live().into_iter().for_each(|id| self.lose(cx, id, error.clone()));
    }

    fn live(&self) -> Vec<CallId> {
        self.all.select(&|it| matches!(it.stage, Stage::Live(_)))
    }

    fn end_stream(&mut self, cx: &mut Context, id: CallId) {
        let error = Error::new(ErrorKind::ConnectionClosed, "the server ended the subscription");
        self.lose(cx, id, error.with_delivery(Delivery::Answered));
    }

    /// A subscription has stopped working. It is set up again after a back-off, if its budget allows.
    fn lose(&mut self, cx: &mut Context, id: CallId, error: Error) {
        let Some(subscription) = self.all.get_mut(id) else { return };
        // Trying again would only meet the same, or open one login page after another.
        let is_futile = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Unauthorized);
        let is_worth_another =
            subscription.is_unasked && self.server.is_some() && !is_futile && !is_refusal(&error);
        if !subscription.has_begun && !is_worth_another {
            return self.end(cx, id, error);
        }
        if matches!(subscription.stage, Stage::Live(since) if cx.now - since >= GOOD_UPTIME) {
            subscription.budget.refill();
        }
        let limit = cx.settings.limits.reconnects;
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

    /// One that is still being set up gets one try on the next connection. But it may be what ended this
    /// one, so no server is launched for it unless somebody waits. A relay asks anew when it connects.
    fn disconnect(&mut self, cx: &mut Context, error: &Error) {
        self.end_where(cx, error, &|it| it.is_unasked && !it.has_begun);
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

    fn reconnect(&mut self, cx: &mut Context) {
        self.all
            .select(&|it| matches!(it.stage, Stage::Resting | Stage::Spent))
            .into_iter()
            .for_each(|id| self.connect(cx, id));
    }

    /// Whatever gave up gets a new budget.
    fn revive(&mut self, cx: &mut Context) {
        for id in self.all.select(&|it| it.stage == Stage::Spent) {
            self.all.get_mut(id).into_iter().for_each(|it| it.budget.refill());
            self.connect(cx, id);
        }
    }

    /// Ends a subscription, if `id` is one. `why` is the outcome of its call, if that is still open.
    fn end(&mut self, cx: &mut Context, id: CallId, why: Error) {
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

    fn end_where(&mut self, cx: &mut Context, why: &Error, wanted: &dyn Fn(&Subscription) -> bool) {
        self.all.select(wanted).into_iter().for_each(|id| self.end(cx, id, why.clone()));
    }
}

impl Subscription {
    fn end_calls(&mut self, steps: &mut VecDeque<Step>, kind: ErrorKind) {
        while let Some((call, _)) = self.calls.pop_first() {
            steps.push_back(Step::End(call, kind));
        }
    }
}

/// A bare status may be a gateway's, and trouble may pass.
fn is_refusal(error: &Error) -> bool {
    error.rpc().is_some() && Trouble::behind(error).is_none()
}
