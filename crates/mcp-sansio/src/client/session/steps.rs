//! Routing what one part says to the parts that it concerns.
//!
//! A part that is told something only queues its steps, and the loops at the top of this file take
//! them one by one. So nothing here is ever entered again while it runs.
//!
//! The loops mostly find nothing to do. The routing is kept out of line so that this costs little.

use super::Session;
use crate::base::{Delivery, Error, ErrorKind, Object};
use crate::client::calls::{Effect, Ending, Failure, Owner};
use crate::client::connection::Doubt;
use crate::client::event::{CallId, Event};
use crate::client::io::Credential;
use crate::client::login::Prompt;
use crate::client::outgoing::{LinkId, MessageId, Outgoing};
use crate::client::policy::LinkFacts;
use crate::client::questions::{Asker, EndedCall};
use crate::client::request::Request;
use crate::client::subscriptions::News;
use crate::client::{calls, connection, questions, shared_stream, subscriptions};
use crate::protocol::{Version, method};
use crate::wire::{Outcome, Response};

impl Session {
    /// Takes steps until no part has any.
    #[inline]
    pub(super) fn follow_steps(&mut self) {
        self.follow_consequences();
        while let Some(step) = self.calls.poll_step() {
            self.route_call_step(step);
            self.follow_consequences();
        }
    }

    /// The order here is that of cause and effect: all that follows from one step of the connection,
    /// such as calls that end, is done before its next.
    #[inline(always)]
    fn follow_consequences(&mut self) {
        loop {
            if let Some(ending) = self.calls.poll_ending() {
                self.route_ending(ending);
            } else if let Some(step) = self.questions.poll_step() {
                self.route_question_step(step);
            } else if let Some(step) = self.shared_stream.poll_step() {
                self.route_stream_step(step);
            } else if let Some(step) = self.subscriptions.poll_step() {
                self.route_subscription_step(step);
            } else if let Some(step) = self.connection.poll_step() {
                self.route_connection_step(step);
            } else {
                return;
            }
        }
    }

    #[inline(never)]
    fn route_ending(&mut self, mut ending: Ending) {
        ending.explain_timeout(|sent| match sent {
            Some(sent) => self.transport.clue(&self.cx, Some(sent.message)),
            None => {
                let clue = self.connection.clue(|message| self.transport.clue(&self.cx, message));
                clue.or(self.set_up.clue())
            }
        });
        if let Some(sent) = ending.in_flight
            && !match ending.wants_task {
                true => self.transport.abandon(&mut self.cx, sent.message),
                false => self.transport.withdraw(&mut self.cx, sent.message),
            }
        {
            if !ending.was_task {
                self.calls.note_abandoned(&self.cx, sent);
            }
            ending.note_may_have_run();
            if let Some(reason) = ending.cancel_reason {
                self.send_cancellation(sent.link, sent.message, reason);
            }
        }
        let Ending { id, owner, outcome, was_task, was_served, effect, .. } = ending;
        match effect {
            Some(Effect::CancelTask(params)) => self.send_unawaited(method::CANCEL_TASK, params),
            Some(Effect::LogLevel(level)) => self.encoder.set_log_level(level),
            Some(Effect::ToolsListed(listing, names)) => {
                self.catalog.take_listing(&self.cx, id, &listing, &names)
            }
            None => {}
        }
        let cx = &mut self.cx;
        let call = EndedCall { id, went_well: outcome.is_ok(), was_task };
        self.questions.end_call(cx, call, self.connection.agreement().is_some());
        match owner {
            Owner::Host => {
                if let Err(error) = &outcome {
                    self.catalog.take_failure(error);
                }
                cx.emit(Event::Completed(id, outcome));
                if was_served {
                    self.shared_stream.revive(self.subscriptions.len() > 0);
                    self.subscriptions.take(cx, News::Served);
                }
            }
            Owner::HealthCheck => self.connection.end_check(cx, outcome, self.calls.stakes()),
            Owner::Catalog => {
                self.catalog.end_refresh(cx, outcome);
                self.calls.resume_after_catalog();
            }
            Owner::SetUp => {
                if let Some(error) = self.set_up.end(outcome) {
                    self.calls.fail_waiting(cx, &error);
                }
            }
            Owner::Subscription(subscription) => {
                let error = outcome.as_ref().err();
                self.subscriptions.take(cx, News::CallEnded { subscription, call: id, error })
            }
        }
    }

    #[inline(never)]
    fn route_call_step(&mut self, step: calls::Step) {
        let cx = &mut self.cx;
        match step {
            calls::Step::Failed(call, failure) => self.judge_failure(call, failure),
            calls::Step::Recall(call, message, recall) => {
                let was_unsent = self.transport.withdraw(cx, message);
                let may_run_on = !was_unsent
                    && matches!(&recall, calls::Recall::Suspected(error) if error.rpc().is_none());
                if let Some(sent) = self.calls.cancellable(cx, call).filter(|_| may_run_on) {
                    self.calls.note_abandoned(cx, sent);
                    self.send_cancellation(sent.link, message, "its response could not be used");
                }
                if let Some(failure) = self.calls.take_recalled(call, recall, was_unsent) {
                    self.judge_failure(call, failure);
                }
            }
            calls::Step::Withdraw(message) => _ = self.transport.withdraw(cx, message),
            calls::Step::Response(call, response) => self.give_response(call, response),
            calls::Step::Page { call, mut page, is_modern } => {
                self.catalog.learn(&mut page, cx.transport.mirroring.filter(|_| is_modern));
                self.calls.take_page(cx, call, *page);
            }
            calls::Step::NeedsCatalog => {
                if let Some(listing) = self.catalog.refresh(&cx.settings) {
                    let call = cx.new_call();
                    self.start(call, Owner::Catalog, Some(listing));
                }
            }
            calls::Step::Resend(call) => self.send(call),
            calls::Step::KeepQuestions(call, listed) => {
                self.questions.keep_inputs(cx, call, &listed)
            }
            calls::Step::Ask(call, requests) => {
                let is_hosts = self.calls.owner(call) == Some(Owner::Host);
                self.questions.take_inputs(cx, call, is_hosts, requests)
            }
            calls::Step::Silence(link) if self.transport.is_stateful(cx.link()) => {
                self.connection.doubt(cx, link, Doubt::Silence)
            }
            calls::Step::Silence(_) => {}
        }
    }

    /// The connection hears of a failure before the call does, so that a call which is sent again
    /// waits for the check or the new handshake that the failure has led to.
    fn judge_failure(&mut self, call: CallId, failure: Failure) {
        let (link, owner) = (failure.sent.link, self.calls.owner(call));
        let facts = LinkFacts {
            is_stateful: self.is_stateful(),
            is_unproven: self.connection.is_unproven(),
            has_exchanges: self.cx.transport.has_exchanges,
        };
        let Some((decision, error)) = self.calls.judge(&self.cx, call, failure, facts) else {
            return;
        };
        if owner == Some(Owner::Host) && error.delivery() == Delivery::Answered {
            self.connection.note_answer();
        }
        if owner != Some(Owner::HealthCheck) {
            self.connection.note_failure(&error);
        }
        self.connection.take_verdict(&mut self.cx, link, decision.link, &error);
        self.follow_consequences();
        self.calls.retry_or_end(&mut self.cx, call, decision.retry, error);
    }

    #[inline(never)]
    fn route_connection_step(&mut self, step: connection::Step) {
        let cx = &mut self.cx;
        match step {
            connection::Step::Open { over_sse } => {
                let link = cx.new_link();
                self.transport.open(cx, link, over_sse);
            }
            connection::Step::Send(message, kind, version) => {
                let message = self.encoder.handshake(cx, message, kind, version);
                self.transport.send(cx, message);
            }
            connection::Step::Finish(message) => self.transport.finish(cx, message),
            connection::Step::Withdraw(message) => _ = self.transport.withdraw(cx, message),
            connection::Step::Agreed(version) => self.transport.agree(cx.link(), version),
            connection::Step::Ready(agreement) => {
                self.connection.note_state(cx, self.transport.is_stateful(cx.link()));
                self.catalog.reconnect();
                self.set_up.reconnect();
                if let Some(request) = self.encoder.restore_log_level(cx, agreement.version) {
                    self.calls.note_unawaited(request.id);
                    self.transport.send(cx, request);
                }
                self.shared_stream.reconnect(
                    cx,
                    &agreement,
                    !self.transport.is_one_stream(cx.link()),
                );
                self.subscriptions.take(cx, News::Connected(&agreement));
            }
            connection::Step::Ping(timeout) => {
                let (call, ping) = (cx.new_call(), Request::ping().idle_timeout(timeout));
                let ping = ping.server_timeout(None).total_timeout(None);
                self.start(call, Owner::HealthCheck, Some(ping.raw()));
                self.send(call);
            }
            connection::Step::EndPing => {
                let error = Error::new(ErrorKind::Closed, "its link is gone");
                self.calls.end_all(cx, |owner| owner == Owner::HealthCheck, &error);
            }
            connection::Step::Leave(leave) => {
                self.transport.leave(cx, leave);
                self.questions.leave_link(cx);
                if !cx.transport.has_exchanges {
                    self.replies.clear();
                }
            }
            connection::Step::Lost(link, error) => {
                self.shared_stream.disconnect();
                self.subscriptions.take(cx, News::Disconnected(&error));
                let (running, failure) = self.set_up.disconnect(&error);
                if let Some(call) = running {
                    self.calls.end(cx, call, Err(Error::closed()));
                }
                if let Some(failure) = failure {
                    self.calls.fail_waiting(cx, &failure);
                }
                // A `connect` that has found the link dead is owed a new one.
                if self.calls.of_host(self.connection.opener()).is_some() {
                    self.connection.reopen();
                }
                if !cx.transport.has_exchanges {
                    self.calls.lose_link(link, &error);
                }
            }
            connection::Step::FailWaiting(error) => self.calls.fail_waiting(cx, &error),
            connection::Step::Close(leave) => {
                self.withdraw_login(Error::closed());
                self.transport.leave(&mut self.cx, leave);
                self.transport.hurry(&mut self.cx);
                self.replies.clear();
            }
        }
    }

    #[inline(never)]
    fn route_question_step(&mut self, step: questions::Step) {
        match step {
            questions::Step::Hold(calls, hold) => {
                self.calls.hold_for_question(&self.cx, &calls, hold)
            }
            questions::Step::Reply(Asker { link, id, waiters }, answer) if self.is_in_use(link) => {
                let reply = self.encoder.reply(&mut self.cx, link, &id, &answer);
                self.replies.insert(&reply, waiters);
                self.transport.send(&mut self.cx, reply);
            }
            questions::Step::Reply(..) => {}
            questions::Step::Answer(call, key, answer) => {
                self.calls.take_answer(&self.cx, call, key, answer)
            }
            questions::Step::Fail(call, error) => self.calls.end(&self.cx, call, Err(error)),
        }
    }

    #[inline(never)]
    fn route_subscription_step(&mut self, step: subscriptions::Step) {
        let cx = &mut self.cx;
        match step {
            subscriptions::Step::Start { call, subscription, request } => {
                self.start(call, Owner::Subscription(subscription), request)
            }
            subscriptions::Step::End(call, kind) => {
                self.calls.end(cx, call, Err(Error::new(kind, "the subscription has ended")))
            }
            subscriptions::Step::LiftLimits(call) => self.calls.lift_limits(call),
            subscriptions::Step::Unsubscribe(uri) => {
                let mut params = Object::new();
                params.string("uri", &uri);
                self.send_unawaited(method::UNSUBSCRIBE, params);
            }
        }
    }

    #[inline(never)]
    fn route_stream_step(&mut self, step: shared_stream::Step) {
        let cx = &mut self.cx;
        match step {
            shared_stream::Step::Open => self.transport.listen(cx),
            shared_stream::Step::Close => self.transport.stop_listening(cx),
            shared_stream::Step::Ping(id, version) => {
                let ping = self.encoder.unawaited(cx, id, version, method::PING, Object::new());
                self.calls.note_unawaited(id);
                self.transport.send(cx, ping);
            }
            shared_stream::Step::Withdraw(message) => _ = self.transport.withdraw(cx, message),
            shared_stream::Step::Tell(state, change) => {
                self.subscriptions.take(cx, News::SharedStream(&state, change.as_ref()))
            }
            shared_stream::Step::Doubt { was_refused } => {
                if self.transport.is_stateful(cx.link()) {
                    self.connection.doubt(cx, cx.link(), Doubt::Refusal);
                }
                if was_refused {
                    self.subscriptions.take(cx, News::SharedStreamRefused);
                }
            }
        }
    }

    /// Hands a call's next request to the transport.
    #[inline]
    pub(super) fn send(&mut self, call: CallId) {
        let (Some(server), Some(params)) = (self.connection.agreement(), self.calls.params(call))
        else {
            return;
        };
        let (tool, mirrors) = self.catalog.needs(params);
        if let Some(draft) = self.calls.next_request(&mut self.cx, call, server, tool) {
            let request = self.encoder.request(&self.cx, &draft, server.version, mirrors);
            self.transport.send(&mut self.cx, request);
        }
    }

    fn send_cancellation(&mut self, link: LinkId, request: MessageId, reason: &str) {
        let cancellation = self.encoder.cancellation(&mut self.cx, link, request, reason);
        self.transport.send(&mut self.cx, cancellation);
        self.connection.note_notification();
    }

    /// Starts a call that the session has taken on.
    #[inline]
    pub(super) fn start(&mut self, call: CallId, owner: Owner, request: Option<Request>) {
        self.calls.start(&self.cx, call, owner, request, self.questions.any_open());
    }

    /// Sends a request whose outcome nobody waits for, if there is a connection to send it on.
    fn send_unawaited(&mut self, method: &str, params: Object) {
        if let Some(server) = self.connection.agreement() {
            self.send_unawaited_on(self.cx.link(), server.version, method, params);
        }
    }

    pub(super) fn send_unawaited_on(
        &mut self,
        link: LinkId,
        version: Version,
        method: &str,
        params: Object,
    ) {
        let id = self.cx.new_message();
        let request = self.encoder.unawaited(&self.cx, id, version, method, params);
        self.calls.note_unawaited(id);
        self.transport.send(&mut self.cx, Outgoing { link, ..request });
        if self.connection.is_closing() {
            self.transport.hurry(&mut self.cx);
        }
    }

    #[inline]
    pub(super) fn give_response(&mut self, call: CallId, response: Response) {
        if let Some(message) = response.number() {
            self.transport.finish(&mut self.cx, MessageId(message));
        }
        if matches!(response.outcome, Outcome::Result(_)) {
            self.connection.note_result();
            if self.calls.owner(call) == Some(Owner::Host) {
                self.connection.note_answer();
            }
        }
        self.calls.take_response(&mut self.cx, call, response);
    }

    pub(super) fn withdraw_login(&mut self, error: Error) {
        if let Some(prompt) = self.login.withdraw(&mut self.cx) {
            self.end_login(prompt, Err(error));
        }
    }

    pub(super) fn end_login(&mut self, prompt: Prompt, answer: Result<Credential, Error>) {
        let answer = answer.map_err(|error| self.login.explain(error));
        self.calls.end_login(&self.cx);
        self.connection.end_login(&self.cx, prompt == Prompt::Challenge, answer.as_ref().err());
        self.transport.authorize(&mut self.cx, answer);
    }

    pub(super) fn is_stateful(&self) -> bool {
        self.transport.is_stateful(self.cx.link())
    }

    pub(super) fn is_in_use(&self, link: LinkId) -> bool {
        self.connection.is_ready_on(&self.cx, link)
            || self.connection.is_connecting_on(&self.cx, link)
            || self.calls.uses(link)
    }
}
