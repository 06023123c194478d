//! From a host's request or notification to the session's call, and taking that back.

use core::time::Duration;

use super::Relay;
use crate::base::{Instant, Json, RpcError, excerpt, scan};
use crate::client::Request;
use crate::protocol::{code, method};
use crate::relay::aftermath::Doubt;
use crate::relay::calls::{Call, Key, Stage};
use crate::relay::tenant::Host;
use crate::relay::translate;
use crate::server::{Incoming, Outcome, Ticket};

/// Past this many calls that wait for an upstream, notifications are dropped. Requests have the
/// endpoint's limits.
const MAX_WAITING: usize = 4096;

/// A call that is cancelled after this long with no word may have met a server that hangs.
const LONG_SILENCE: Duration = Duration::from_secs(10);

impl Relay {
    pub(super) fn take_request(&mut self, now: Instant, request: Incoming) {
        let is_mirrored = request.method() == method::CALL_TOOL && request.version().is_modern();
        if is_mirrored && let Some(mismatch) = self.mirrors.check(&request) {
            self.endpoint.pass(now, request.ticket(), Err(mismatch), true);
        } else if request.state().is_some() {
            self.resume(now, request);
        } else if request.method() != method::INITIALIZED
            || !self.upstreams.of(&Host::of(&request)).is_empty()
        {
            self.place(now, request);
        }
    }

    pub(super) fn place(&mut self, now: Instant, request: Incoming) {
        let Some(id) = self.find_upstream(now, &request) else { return };
        if request.is_notification() && self.calls.load(id).waiting >= MAX_WAITING {
            let name = excerpt(request.method().as_bytes());
            return self.events.note(format_args!("dropped {name}, since the server is not ready"));
        }
        let is_initialized = request.method() == method::INITIALIZED;
        let key = self.calls.add(now, id, request);
        // That alone is no reason to try a login again.
        let is_moot =
            is_initialized && self.upstreams.get(id).is_some_and(|it| it.is_unconnected());
        if is_moot {
            self.remove(now, key);
        } else if self.get_ready(now, key) {
            self.dispatch(now, key);
        }
    }

    /// The call's upstream is ready.
    fn dispatch(&mut self, now: Instant, key: Key) {
        let Some(&Call { upstream: id, ref request, .. }) = self.calls.get(key) else { return };
        let Some(upstream) = self.upstreams.touch(id) else { return };
        let ticket = request.ticket();
        let (spans_eras, is_modern) = (upstream.spans_eras(), request.version().is_modern());
        upstream.is_host_ready |= !method::is_handshake(request.method());
        let has_state = || scan::get(request.params().as_bytes(), &["requestState"]).is_some();
        match request.method() {
            method::INITIALIZED => _ = self.remove(now, key),
            _ if request.is_notification() => self.send(now, key),
            name if method::is_handshake(name) => self.greet(now, key),
            method::LISTEN => self.listen(now, key),
            method::SUBSCRIBE | method::UNSUBSCRIBE => self.subscribe(now, key),
            // Between the eras, a host's tasks are the endpoint's own.
            method::LIST_TASKS if spans_eras => {
                self.endpoint.list_tasks(now, request);
                self.remove(now, key);
            }
            name if spans_eras && method::is_for_task(name) => {
                self.endpoint.respond(now, ticket, Outcome::NotFound);
                self.remove(now, key);
            }
            // An older server would ignore it, and run the call again from its start.
            name if spans_eras && is_modern && method::can_ask(name) && has_state() => {
                self.refuse_state(now, ticket);
                self.remove(now, key);
            }
            name if method::can_ask(name) && !upstream.unasked.is_empty() => self.ask_first(key),
            _ => self.send(now, key),
        }
        self.flush(now, id);
    }

    pub(super) fn refuse_state(&mut self, now: Instant, ticket: Ticket) {
        let message = "requestState has expired, was altered or has been used, and its call may have run; start again without it";
        self.endpoint.pass(now, ticket, Err(RpcError::new(code::INVALID_PARAMS, message)), true);
    }

    pub(super) fn send(&mut self, now: Instant, key: Key) {
        let Some(call) = self.calls.get_mut(key) else { return };
        let Some(upstream) = self.upstreams.touch(call.upstream) else { return };
        let (request, Some(server)) = (&call.request, &upstream.server) else { return };
        if translate::asks_for_task(request, server) && !self.endpoint.begin_task(now, request) {
            self.remove(now, key);
            return;
        }
        let sent = upstream.session.request(now, translate::request(request, server));
        call.heard = now;
        if request.is_notification() {
            self.remove(now, key);
        } else {
            self.calls.set_stage(key, Stage::Sent(sent));
        }
    }

    /// Nobody waits for the ticket's job any more. `params` are those of its host's notification.
    pub(super) fn cancel(&mut self, now: Instant, ticket: Ticket, params: Option<Json>) {
        let Some(key) = self.calls.by_job(ticket.job()) else { return };
        let Some(call @ &Call { upstream: id, heard, .. }) = self.calls.get(key) else { return };
        let is_at_work = call.is_work() && call.sent().is_some() && !call.is_parked();
        let is_suspect = is_at_work && now - heard >= LONG_SILENCE;
        self.abandon(now, key, params);
        let is_last = self.calls.of(id).all(|(_, it)| it.request.is_notification());
        let Some(upstream) = self.upstreams.touch(id) else { return };
        if let Some(login) =
            upstream.login.as_mut().filter(|_| upstream.session.awaits_credential())
        {
            login.is_deserted = is_last && self.calls.unacknowledged(id).next().is_none();
        } else if is_suspect && is_last && upstream.is_connected() {
            // With no timeout of its own, the session would never find out.
            upstream.session.request(now, Request::ping().idle_timeout(LONG_SILENCE));
        }
    }

    /// Ends a call whose host gets no word of it from here.
    pub(super) fn abandon(&mut self, now: Instant, key: Key, params: Option<Json>) -> Option<Call> {
        let (id, sent) = self.calls.get(key).map(|call| (call.upstream, call.sent()))?;
        if let Some(sent) = sent {
            self.note_end(key, || true);
            self.upstreams.touch(id)?.session.cancel_with(now, sent, params);
            self.forget_subscription(now, id, sent);
        }
        self.remove(now, key)
    }

    /// The session's call for this one has ended, which need not be the last that its server says of it.
    pub(super) fn note_end(&mut self, key: Key, may_run_on: impl Fn() -> bool) {
        let Some(Call { request, upstream: id, .. }) = self.calls.get(key) else { return };
        if let Some(upstream) = self.upstreams.touch(*id).filter(|it| it.tenant.host.is_crowd()) {
            let doubt = if may_run_on() { Doubt::All } else { Doubt::UpTo(self.calls.latest()) };
            upstream.aftermath.note_end(request, doubt);
        }
    }

    /// The one way in which a call ends while its upstream goes on.
    pub(super) fn remove(&mut self, now: Instant, key: Key) -> Option<Call> {
        let mut call = self.calls.remove(key)?;
        self.upstreams.note_use(now, call.upstream, call.is_work());
        // A question that the server still waits on may be another call's.
        for question in call.questions.drain(..).filter_map(|it| it.question) {
            self.take_question(now, call.upstream, question);
        }
        Some(call)
    }
}
