//! Streamable HTTP: each request's way in, and its response's way out.

mod exchange;
mod gate;
mod replay;
mod uploads;

use alloc::vec::Vec;
use core::time::Duration;

use bytes::Bytes;

use self::exchange::{Exchange, State};
use self::gate::{Accepts, Verdict};
pub(in crate::server) use self::gate::{needs_scopes, only_post};
use self::replay::{Replay, Resumption};
use self::uploads::Uploads;
use super::outbox::SLICE;
use super::report::{Need, Out, Report};
use crate::base::{Instant, Table, Timers, earliest};
use crate::codec::Id;
use crate::io::{Channel, Signal};
use crate::protocol::Version;
use crate::server::auth::{Bearer, Denial, Principal};
use crate::server::config::{Access, Limits};
use crate::server::ids::{PeerId, Route};
use crate::server::io::{EndpointAction, RequestHead, ResponseHead};
use crate::server::messages;
use crate::server::refusal::Refusal;

/// A session's call that takes longer than this becomes a stream, so that it can be resumed.
const RESUMABLE_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Http {
    access: Access,
    limits: Limits,
    exchanges: Table<Channel, Exchange>,
    uploads: Uploads,
    replay: Replay,
    timers: Timers<Channel>,
    is_closing: bool,
}

/// What came of a GET.
pub(in crate::server) enum Listening {
    /// It took up this stream. That may have a gap.
    Resumed(Route, bool),
    /// It was for a stream that is gone, and is over.
    Ended,
    /// It is a new stream for news. The flag says that it was meant to take up an old one.
    Opened(Route, bool),
}

impl Http {
    pub(super) fn new(access: Access, limits: Limits, instance: u32) -> Self {
        let (uploads, replay) = (Uploads::new(limits), Replay::new(limits, instance));
        let (exchanges, timers) = Default::default();
        Self { access, limits, exchanges, uploads, replay, timers, is_closing: false }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.exchanges.is_empty()
    }

    pub(super) fn open(
        &mut self,
        now: Instant,
        channel: Channel,
        head: RequestHead,
        out: &mut Out,
    ) {
        let exchange = Exchange::new(
            channel,
            Accepts::of(&head.headers),
            gate::cors(&self.access, &head.headers),
        );
        self.exchanges.insert(channel, exchange);
        // Twice what can be in use leaves room for those who come to cancel or to answer.
        let is_full =
            self.exchanges.len() / 2 > self.limits.calls.saturating_add(self.limits.sessions);
        match gate::judge(&self.access, self.limits.message_bytes, &head) {
            Err(refusal) => self.refuse(now, channel, refusal, out),
            Ok(Verdict::Answer(head, body)) => {
                self.whole(now, channel, head, body.map(|it| it.0), out)
            }
            Ok(_) if self.is_closing => self.refuse(now, channel, Refusal::closing(), out),
            Ok(_) if is_full => self.refuse(
                now,
                channel,
                Refusal::busy(503, "the server has too many connections"),
                out,
            ),
            Ok(Verdict::Admit(token)) => {
                self.uploads.begin(channel, head, token.is_some());
                self.set_timer(channel, Some(now + self.limits.stall));
                out.reports.extend(token.map(|token| Report::Verify(Bearer { channel, token })));
            }
        }
    }

    pub(super) fn handle(&mut self, now: Instant, channel: Channel, signal: Signal, out: &mut Out) {
        match signal {
            Signal::Data(bytes) => {
                let length = bytes.len();
                match self.uploads.push(channel, bytes) {
                    Ok(size) if size / SLICE > size.saturating_sub(length) / SLICE => {
                        self.set_timer(channel, Some(now + self.limits.stall));
                    }
                    Ok(_) => {}
                    Err(refusal) => self.refuse(now, channel, refusal, out),
                }
                while let Some(largest) = self.uploads.excess() {
                    self.refuse(
                        now,
                        largest,
                        Refusal::busy(503, "too many large requests are arriving"),
                        out,
                    );
                }
            }
            Signal::Ended => {
                let arrival = self.uploads.end(channel);
                self.arrive(now, channel, arrival, out);
            }
            Signal::Written => {
                let Some(exchange) =
                    self.exchanges.get_mut(channel).filter(|it| it.outbox.is_writing())
                else {
                    return;
                };
                exchange.outbox.written();
                out.reports.push_back(Report::Drained(exchange.route));
                self.pump(now, channel, out);
            }
            Signal::Failed(_) | Signal::NotSent(_) => {
                self.remove(now, channel, EndpointAction::Abort(channel), out)
            }
            _ => {}
        }
    }

    pub(super) fn awaits_verdict(&self, channel: Channel) -> bool {
        self.uploads.awaits_verdict(channel)
    }

    pub(super) fn authorize(
        &mut self,
        now: Instant,
        channel: Channel,
        verdict: Result<Principal, Denial>,
        out: &mut Out,
    ) {
        match gate::check_verdict(&self.access, verdict) {
            _ if !self.awaits_verdict(channel) => {}
            Ok(principal) => {
                let arrival = self.uploads.allow(channel, principal);
                self.arrive(now, channel, arrival, out);
            }
            Err(refusal) => self.refuse(now, channel, refusal, out),
        }
    }

    /// The exchange is one of this session's, for the request with this id.
    pub(super) fn join(
        &mut self,
        now: Instant,
        route: Route,
        version: Version,
        request: Option<Id>,
    ) {
        if let Some(exchange) = self.exchanges.get_mut(route.channel) {
            (exchange.route, exchange.state) = (route, State::Waiting(Some((version, request))));
            self.set_timer(route.channel, Some(now + RESUMABLE_AFTER.min(self.limits.keep_alive)));
        }
    }

    /// Answers a session's GET (2025-11-25, Transports, "Listening for Messages from the Server").
    pub(super) fn listen(
        &mut self,
        now: Instant,
        own: Route,
        last_id: Option<&str>,
        out: &mut Out,
    ) -> Listening {
        let (channel, ok) = (own.channel, ResponseHead::new(200));
        match last_id.map(|last_id| self.replay.resume(own.peer, channel, last_id)) {
            Some(Resumption::Found { route, replaced, events, has_gap, has_ended }) => {
                replaced.inspect(|&old| self.remove(now, old, EndpointAction::Abort(old), out));
                let Some(exchange) = self.exchanges.get_mut(channel) else {
                    return Listening::Ended;
                };
                exchange.route = route;
                // A 204 tells a client to stop coming back (WHATWG HTML, section 9.2.1).
                let is_spent = has_ended && events.is_empty();
                out.actions.push_back(if is_spent {
                    exchange.whole(ResponseHead::new(204), None)
                } else {
                    exchange.stream(ok)
                });
                if has_gap {
                    exchange.event(
                        None,
                        messages::warning("some notifications were lost with the connection")
                            .into(),
                        Need::Must,
                    );
                } else if !is_spent {
                    exchange.comment();
                }
                events
                    .into_iter()
                    .for_each(|(id, message)| exchange.event(Some(&id), message, Need::IfRoom));
                exchange.state = if has_ended { State::Ending } else { State::Streaming };
                self.pump(now, channel, out);
                Listening::Resumed(route, has_gap)
            }
            Some(Resumption::Lost(Some(id))) => {
                let lost = Refusal::internal(
                    "the request may have run, but its stream has expired or is another replica's",
                );
                self.stream_only(
                    now,
                    channel,
                    ok,
                    Some(messages::error(Some(&id), &lost.error).into()),
                    out,
                );
                Listening::Ended
            }
            Some(Resumption::Lost(None)) | None => {
                self.begin_stream(own, out);
                self.keep_alive(now, channel, out);
                Listening::Opened(own, last_id.is_some())
            }
        }
    }

    /// The exchange that carries the route now.
    fn connection(&self, route: Route) -> Option<Channel> {
        let own = || {
            self.exchanges.get(route.channel).filter(|it| it.route == route).map(|_| route.channel)
        };
        self.replay.connection(route).unwrap_or_else(own)
    }

    fn exchange(&self, route: Route) -> Option<&Exchange> {
        self.exchanges.get(self.connection(route)?)
    }

    pub(super) fn is_connected(&self, route: Route) -> bool {
        self.exchange(route).is_some_and(|exchange| !matches!(exchange.state, State::Ending))
    }

    pub(super) fn can_stream(&self, route: Route) -> bool {
        self.replay.is_open(route) || self.exchange(route).is_some_and(Exchange::can_stream)
    }

    pub(super) fn has_room(&self, route: Route) -> bool {
        self.exchange(route).map_or_else(|| self.replay.has_room(route), |it| it.outbox.has_room())
    }

    /// The route must be one that [can stream](Self::can_stream).
    pub(super) fn send(
        &mut self,
        now: Instant,
        route: Route,
        message: Bytes,
        need: Need,
        out: &mut Out,
    ) {
        self.begin_stream(route, out);
        if let Some(channel) = self.emit(route, message, need) {
            self.pump(now, channel, out);
        }
    }

    /// Ends the route with its last message, if it has one. The head is used unless one has left.
    pub(super) fn finish(
        &mut self,
        now: Instant,
        route: Route,
        head: ResponseHead,
        message: Option<Bytes>,
        out: &mut Out,
    ) {
        match self.exchange(route).filter(|it| !it.has_begun()).map(|it| it.accepts) {
            // A request that is cancelled gets no response, but its POST must have one of the two forms.
            Some(accepts)
                if head.status == 200 && accepts.events && (message.is_none() || !accepts.json) =>
            {
                self.stream_only(now, route.channel, head, message, out);
            }
            Some(_) if head.status == 200 && message.is_none() => {
                self.whole(now, route.channel, ResponseHead::new(202), None, out)
            }
            Some(_) => self.whole(now, route.channel, head, message, out),
            None => {
                message.and_then(|message| self.emit(route, message, Need::Must));
                self.replay.end(now, route);
                self.hang_up(now, route, out);
            }
        }
    }

    /// Ends the connection of a stream that its client knows how to poll. Says whether it was one.
    pub(super) fn disconnect(&mut self, now: Instant, route: Route, out: &mut Out) -> bool {
        self.begin_stream(route, out);
        let is_resumable = self.replay.is_open(route);
        match self.connection(route) {
            Some(channel) if is_resumable => {
                self.hang_up(now, route, out);
                self.replay.detach(now, route, channel, true);
            }
            Some(channel) => self.pump(now, channel, out),
            None => {}
        }
        is_resumable
    }

    /// Ends a session's stream for good. Says whether it has had any event.
    pub(super) fn forget(&mut self, now: Instant, route: Route, out: &mut Out) -> bool {
        self.hang_up(now, route, out);
        self.replay.remove(route)
    }

    pub(super) fn routes_of(&self, peer: PeerId) -> Vec<Route> {
        self.replay.routes_of(peer)
    }

    /// Refuses every request that is not whole yet, and all that follow.
    pub(super) fn close(&mut self, now: Instant, out: &mut Out) {
        self.is_closing = true;
        for channel in self.exchanges.select(&|it| matches!(it.state, State::Receiving)) {
            self.refuse(now, channel, Refusal::closing(), out);
        }
    }

    pub(super) fn abort_all(&mut self, now: Instant, out: &mut Out) {
        for channel in self.exchanges.select(&|_| true) {
            self.remove(now, channel, EndpointAction::Abort(channel), out);
        }
    }

    pub(super) fn next_timeout(&self) -> Option<Instant> {
        earliest(self.timers.next(), self.replay.next_timeout())
    }

    pub(super) fn handle_timeout(&mut self, now: Instant, out: &mut Out) {
        self.replay.prune(now);
        while let Some(channel) = self.timers.first_due(now) {
            self.set_timer(channel, None);
            let Some(exchange) = self.exchanges.get(channel) else { return };
            match exchange.state {
                State::Receiving if self.awaits_verdict(channel) => {
                    self.refuse(
                        now,
                        channel,
                        Refusal::busy(503, "its token was not checked in time"),
                        out,
                    );
                }
                State::Receiving => self.refuse(
                    now,
                    channel,
                    Refusal::http(408, "the request's body stopped arriving"),
                    out,
                ),
                _ if exchange.outbox.is_writing() => {
                    self.remove(now, channel, EndpointAction::Abort(channel), out)
                }
                _ => {
                    self.begin_stream(exchange.route, out);
                    self.keep_alive(now, channel, out);
                }
            }
        }
    }

    fn arrive(&mut self, now: Instant, channel: Channel, arrival: Option<Report>, out: &mut Out) {
        if let (Some(arrival), Some(exchange)) = (arrival, self.exchanges.get_mut(channel)) {
            exchange.state = State::Waiting(None);
            self.set_timer(channel, Some(now + self.limits.keep_alive));
            out.reports.push_back(arrival);
        }
    }

    fn refuse(&mut self, now: Instant, channel: Channel, refusal: Refusal, out: &mut Out) {
        let (head, error) = refusal.split(None);
        self.whole(now, channel, head, Some(messages::error(None, &error).into()), out);
    }

    fn whole(
        &mut self,
        now: Instant,
        channel: Channel,
        head: ResponseHead,
        body: Option<Bytes>,
        out: &mut Out,
    ) {
        self.uploads.remove(channel);
        out.actions
            .extend(self.exchanges.get_mut(channel).map(|exchange| exchange.whole(head, body)));
        self.pump(now, channel, out);
    }

    /// A stream of at most one message, which is not worth resuming.
    fn stream_only(
        &mut self,
        now: Instant,
        channel: Channel,
        head: ResponseHead,
        message: Option<Bytes>,
        out: &mut Out,
    ) {
        if let Some(exchange) = self.exchanges.get_mut(channel) {
            out.actions.push_back(exchange.stream(head));
            message.into_iter().for_each(|message| exchange.event(None, message, Need::Must));
            exchange.state = State::Ending;
            self.pump(now, channel, out);
        }
    }

    /// Makes a stream of a response that has not begun, if its client takes one.
    fn begin_stream(&mut self, route: Route, out: &mut Out) {
        let Some(exchange) = self.exchanges.get_mut(route.channel).filter(|it| it.accepts.events)
        else {
            return;
        };
        let State::Waiting(session) = &exchange.state else { return };
        let start =
            session.as_ref().map(|(version, id)| (*version, self.replay.open(route, id.as_ref())));
        out.actions.push_back(exchange.stream(ResponseHead::new(200)));
        // Older clients take an event with no data for a broken message.
        if let Some((_, id)) = start.filter(|(version, _)| *version >= Version::V2025_11_25) {
            exchange.prime(&id);
        }
    }

    /// Gives the exchange that has the message to write, if the route has one.
    fn emit(&mut self, route: Route, message: Bytes, need: Need) -> Option<Channel> {
        let id = self.replay.push(route, &message);
        let channel = self.connection(route)?;
        self.exchanges.get_mut(channel).filter(|it| it.can_stream())?.event(
            id.as_deref(),
            message,
            need,
        );
        Some(channel)
    }

    fn keep_alive(&mut self, now: Instant, channel: Channel, out: &mut Out) {
        if let Some(exchange) = self.exchanges.get_mut(channel).filter(|it| it.has_begun()) {
            if exchange.outbox.queued() == 0 {
                exchange.comment();
            }
            self.pump(now, channel, out);
        }
    }

    fn hang_up(&mut self, now: Instant, route: Route, out: &mut Out) {
        if let Some(channel) = self.connection(route)
            && let Some(exchange) = self.exchanges.get_mut(channel)
        {
            exchange.state = State::Ending;
            self.pump(now, channel, out);
        }
    }

    /// Writes what it can of a response that has begun, and sets the timer for what comes next.
    fn pump(&mut self, now: Instant, channel: Channel, out: &mut Out) {
        let is_free =
            |exchange: &&mut Exchange| exchange.has_begun() && !exchange.outbox.is_writing();
        match self.exchanges.get_mut(channel).filter(is_free).map(Exchange::next_action) {
            Some(Some(end @ EndpointAction::End(..))) => self.remove(now, channel, end, out),
            Some(Some(write)) => {
                out.actions.push_back(write);
                self.set_timer(channel, Some(now + self.limits.stall));
            }
            Some(None) => self.set_timer(channel, Some(now + self.limits.keep_alive)),
            None => {}
        }
    }

    fn set_timer(&mut self, channel: Channel, at: Option<Instant>) {
        if let Some(exchange) = self.exchanges.get_mut(channel) {
            self.timers.set(channel, &mut exchange.timer, at);
        }
    }

    fn remove(&mut self, now: Instant, channel: Channel, last: EndpointAction, out: &mut Out) {
        self.set_timer(channel, None);
        let Some(route) = self.exchanges.remove_with(channel, |exchange| exchange.route) else {
            return;
        };
        let is_clean = matches!(last, EndpointAction::End(..));
        self.uploads.remove(channel);
        self.replay.detach(now, route, channel, is_clean);
        out.actions.push_back(last);
        out.reports.push_back(Report::Disconnected { route, is_clean });
    }
}
