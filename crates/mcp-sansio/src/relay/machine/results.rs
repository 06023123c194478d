//! From the end of a session's call to its host's response.

use super::Relay;
use crate::base::{Delivery, Error, ErrorKind, Instant, Json, scan};
use crate::client::{CallId, Request};
use crate::protocol::{code, method};
use crate::relay::calls::{Call, Key, Stage};
use crate::relay::event::{RelayEvent, UpstreamId};
use crate::relay::translate;
use crate::relay::upstream::Told;
use crate::relay::upstreams::Life;
use crate::server::{Incoming, Outcome};

impl Relay {
    pub(super) fn take_completion(
        &mut self,
        now: Instant,
        id: UpstreamId,
        call: CallId,
        outcome: Result<Json, Error>,
    ) {
        if outcome.is_err() {
            self.forget_subscription(now, id, call);
        }
        if let Some(key) = self.calls.by_call(id, Some(call)) {
            self.take_outcome(now, key, outcome);
        } else if self.upstreams.life(id) == Some(Life::Closing(call)) {
            self.upstreams.note_closed(id);
        } else if !self.take_start(now, id, call, &outcome) {
            // It was a notification, or a call of the relay's own.
            match outcome {
                Ok(_) => self.catch_up(now, id, call),
                Err(error) if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Closed) => {}
                Err(error) => self.events.push(RelayEvent::Failed(error)),
            }
        }
    }

    fn take_outcome(&mut self, now: Instant, key: Key, outcome: Result<Json, Error>) {
        let Some(call) = self.calls.get(key) else { return };
        let is_task = self.endpoint.is_task(call.request.ticket());
        let is_away = call.is_parked() && !is_task;
        match outcome.and_then(|result| translate::substantial(call.request.method(), result)) {
            Ok(_) if call.listener.is_some() => self.pending.push(key),
            Err(error) if call.listener.is_some() && self.listens_to_nothing(key, &error) => {}
            Ok(result) if self.follow_task(now, key, &result) => {}
            Err(error) if self.resend_as_task(now, key, &error) => {}
            outcome => {
                self.note_end(key, || match &outcome {
                    Ok(result) => translate::is_task(result),
                    Err(error) => is_task || error.delivery() == Delivery::MayHaveRun,
                });
                match is_away {
                    true => _ = self.calls.set_stage(key, Stage::Ended(outcome)),
                    false => self.finish(now, key, outcome),
                }
            }
        }
    }

    /// If a 2025 server has made a task for a 2026 host, the host gets one of the endpoint's, and the
    /// session polls the server's. Says whether it has.
    fn follow_task(&mut self, now: Instant, key: Key, result: &Json) -> bool {
        let Some(call) = self.calls.get(key) else { return false };
        let Some(upstream) = self.upstreams.touch(call.upstream) else { return false };
        let takes_task =
            upstream.server.as_ref().is_some_and(|it| translate::takes_task(&call.request, it));
        let is_handle = takes_task
            && result.as_bytes().starts_with(br#"{"task":"#)
            && scan::get(result.as_bytes(), &["content"]).is_none();
        if !is_handle {
            return false;
        }
        let Some(task) = scan::get_string(result.as_bytes(), &["task", "taskId"]) else {
            return false;
        };
        let sent =
            upstream.session.request(now, translate::untimed(Request::await_task(task).raw()));
        self.endpoint.detach(now, call.request.ticket());
        self.calls.set_stage(key, Stage::Sent(sent));
        true
    }

    /// An older host has no way to declare the extension, so if a 2026 server refuses its call for want
    /// of just that, the session takes the task for it. Says whether the call has been sent again.
    fn resend_as_task(&mut self, now: Instant, key: Key, error: &Error) -> bool {
        let Some(call) = self.calls.get_mut(key).filter(|it| it.is_first_try) else { return false };
        let Some(upstream) = self.upstreams.touch(call.upstream) else { return false };
        let again = upstream.server.as_ref().zip(translate::own_answer(error));
        let Some(request) =
            again.and_then(|(server, it)| translate::as_task(&call.request, server, it))
        else {
            return false;
        };
        call.is_first_try = false;
        self.calls.set_stage(key, Stage::Sent(upstream.session.request(now, request)));
        true
    }

    pub(super) fn finish(&mut self, now: Instant, key: Key, outcome: Result<Json, Error>) {
        let answer = outcome.as_ref().err().and_then(translate::own_answer);
        if answer.is_some_and(|error| self.ask_for_visits(key, error)) {
            return;
        }
        let Some(call) = self.remove(now, key) else { return };
        let (sent, Call { request, upstream: id, .. }) = (call.sent(), call);
        let Some(upstream) = self.upstreams.touch(id) else { return };
        let (ticket, name) = (request.ticket(), request.method());
        let is_verbatim = upstream.server_version() == Some(request.version());
        let is_guessed = upstream.told == Told::Guess
            && answer.is_some_and(|it| it.code() == code::METHOD_NOT_FOUND);
        let answer = match (&outcome, answer) {
            (Ok(result), _) => {
                if name == method::LIST_TOOLS && upstream.tenant.host.is_crowd() {
                    self.mirrors.learn(result.as_bytes());
                }
                if let Some((sent, token)) = sent.zip(request.progress_token())
                    && !request.version().is_modern()
                    && scan::get(request.params().as_bytes(), &["task"]).is_some()
                {
                    upstream.keep_task_token(sent, token);
                }
                Ok(match upstream.spans_eras() {
                    true => translate::result(request.version(), name, result),
                    false => result.clone(),
                })
            }
            // The host was told that the server has this.
            _ if is_guessed && method::traits(name).list.is_some() => {
                return self.endpoint.respond(now, ticket, Outcome::NotFound);
            }
            _ if is_guessed && name == method::SET_LOG_LEVEL => Ok(Json::EMPTY_OBJECT),
            (_, Some(error)) => Err(error.clone()),
            (Err(error), None) => {
                self.events.push(RelayEvent::Failed(error.clone()));
                return self.fail(now, &request, error);
            }
        };
        self.endpoint.pass(now, ticket, answer, is_verbatim);
    }

    /// Tells a host of a failure that is not the server's own answer.
    pub(super) fn fail(&mut self, now: Instant, request: &Incoming, error: &Error) {
        self.endpoint.pass(now, request.ticket(), Err(translate::failure(error)), true);
    }
}
