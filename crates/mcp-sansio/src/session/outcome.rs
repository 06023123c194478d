//! What a response, a failure or a deadline means for a call: its end, or one more request.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::time::Duration;

use super::Session;
use super::calls::{Call, Flow, Owner, Phase, Retry, Sent};
use super::clock::Expiry;
use super::dispatch::only_reads;
use super::health::Doubt;
use super::results::{unknown_result_type, wrapped_error};
use crate::request::Mode;
use crate::text::excerpt;
use crate::transport::{Cause, Link, Parting};
use crate::wire::{Object, Outcome, Reply, Response, scan};
use crate::{CallId, Delivery, Error, ErrorKind, Event, Json, RpcError};

/// How long a response may take on another stream once the call's own has ended without it.
const LAST_CHANCE: Duration = Duration::from_millis(500);

impl Session {
    /// The one way out of the call table. A request that is still out is recalled first.
    pub(super) fn end_call(&mut self, id: CallId, outcome: Result<Json, Error>) {
        let Some(mut call) = self.calls.remove(id) else { return };
        let outcome = outcome.map_err(|error| {
            let error = self.recall(&mut call, error);
            let understated = call.may_have_run && error.delivery() == Delivery::NotRun;
            if understated { error.with_delivery(Delivery::MayHaveRun) } else { error }
        });
        self.release_questions_of_call(id, outcome.is_ok(), matches!(call.flow, Flow::Task(_)));
        match call.owner {
            Owner::Host => {
                if call.method == "logging/setLevel" && outcome.is_ok() {
                    self.greeting.log_level =
                        scan::get(call.params.as_object(), &["level"]).map(Into::into);
                }
                let worked = outcome.is_ok() && call.may_have_run;
                self.events.push(Event::Completed(id, outcome));
                if worked {
                    self.revive_subscriptions();
                }
            }
            Owner::HealthCheck => self.end_health_check(outcome),
            Owner::Catalog => self.end_catalog_refresh(outcome),
            Owner::Subscription(subscription) => {
                self.end_subscription_call(subscription, id, outcome)
            }
        }
    }

    /// The host may cancel its own calls and its subscriptions, and nothing else.
    pub(super) fn cancel_call(&mut self, id: CallId) {
        let cancelled = || Error::new(ErrorKind::Cancelled, "the call was cancelled");
        if self.calls.get(id).is_some_and(|call| call.owner == Owner::Host) {
            self.end_call(id, Err(cancelled()));
        } else {
            self.end_subscription(id, cancelled);
        }
        self.give_up_attempt();
    }

    /// Stops whatever the server may still be doing for a call that has failed.
    fn recall(&mut self, call: &mut Call, why: Error) -> Error {
        if let Some(sent) = call.sent()
            && !self.transport.withdraw(sent.ticket)
        {
            call.may_have_run = true;
            // In 2026-07-28, closing a request's HTTP stream is what cancels it.
            let is_told =
                sent.modern && self.transport.is_http() || why.kind() == ErrorKind::Closed;
            if !is_told && call.options.mode != Mode::Notify && !matches!(call.flow, Flow::Task(_))
            {
                let reason =
                    if why.kind() == ErrorKind::Timeout { "timed out" } else { "cancelled" };
                let mut message = Object::envelope(0);
                message.string("method", "notifications/cancelled").nested("params", |params| {
                    params.number("requestId", sent.ticket).string("reason", reason);
                });
                self.send_errand(sent.link, message);
                self.connection.has_notified = true;
            }
        }
        self.leave_task(call, why)
    }

    /// Ends the call's current request, and says how it had been sent.
    fn unsend(&mut self, id: CallId) -> Option<Sent> {
        let sent = self.calls.get(id)?.sent()?;
        self.calls.set_phase(id, Phase::Paused);
        Some(sent)
    }

    pub(super) fn take_response(&mut self, id: CallId, response: Response) {
        let Some(sent) = self.unsend(id) else { return };
        self.transport.finish(sent.ticket);
        if let Some(repair) = response.repair {
            self.note(format!("the response to request {} {repair}", sent.ticket));
        }
        let error = match response.outcome {
            Outcome::Result(reply) => return self.take_result(id, sent, reply),
            Outcome::Error(rpc) => Error::from_rpc(rpc).with_delivery(Delivery::Answered),
            Outcome::Flawed(_, Some(page))
                if self.calls.get(id).is_some_and(|call| matches!(call.flow, Flow::Listing(_))) =>
            {
                return self.take_page(id, sent.modern, page, true);
            }
            Outcome::Flawed(flaw, _) => {
                self.config.limits.breach(flaw).with_delivery(Delivery::MayHaveRun)
            }
        };
        let is_outdated =
            error.code() == Some(RpcError::UNSUPPORTED_VERSION) && self.transport.is_http();
        self.judge_failure(
            id,
            sent,
            if is_outdated { Cause::Suspicious } else { Cause::Own },
            error,
        );
    }

    fn take_result(&mut self, id: CallId, sent: Sent, reply: Reply) {
        let Some(call) = self.calls.get_mut(id) else { return };
        (call.may_have_run, call.retries) = (true, Default::default());
        self.connection.unproven = false;
        if call.owner == Owner::Host {
            self.connection.forgive();
        }
        let kind = scan::get(
            if reply.is_unusual && sent.modern { reply.json.as_bytes() } else { b"" },
            &["resultType"],
        );
        let kind =
            kind.map(|kind| scan::string(kind).unwrap_or_else(|| String::from_utf8_lossy(kind)));
        match (&call.flow, kind.as_deref().unwrap_or("complete")) {
            (Flow::Task(_), _) => self.take_task_news(id, sent.modern, &reply.json),
            (Flow::Listing(_), "complete") => self.take_page(id, sent.modern, reply.json, false),
            (Flow::Listing(_), kind) => self.end_call(id, Err(unknown_result_type(kind))),
            (_, "input_required") => self.start_round(id, &reply.json),
            (_, "task") if !call.method.starts_with("tasks/") => self.start_task(id, &reply.json),
            (Flow::TaskWanted, _) if scan::get(reply.json.as_bytes(), &["task"]).is_some() => {
                self.start_task(id, &reply.json)
            }
            (_, "complete" | "task") => {
                let error = reply.is_unusual.then(|| wrapped_error(&call.method, &reply.json));
                self.end_call(id, error.flatten().map_or(Ok(reply.json), Err));
            }
            (_, kind) if self.config.result_types.iter().any(|known| known == kind) => {
                self.end_call(id, Ok(reply.json))
            }
            (_, kind) => self.end_call(id, Err(unknown_result_type(kind))),
        }
    }

    /// Sends a call's next request after `pause`. That the server got this far counts as progress.
    pub(super) fn continue_call(&mut self, id: CallId, pause: Duration) {
        let at = self.now + pause;
        self.calls.set_phase(id, Phase::Paused);
        self.calls.adjust_clock(id, |clock| {
            clock.progress(at);
            clock.set_alarm(at);
        });
    }

    /// The transport has given up on the call's request.
    pub(super) fn take_failure(&mut self, id: CallId, cause: Cause, error: Error) {
        if cause == Cause::Unanswered && self.subscriptions.has_shared_stream() {
            self.keep_last_resort(id, Err(error), LAST_CHANCE);
        } else if let Some(sent) = self.unsend(id) {
            self.judge_failure(id, sent, cause, error);
        }
    }

    pub(super) fn keep_last_resort(
        &mut self,
        id: CallId,
        outcome: Result<Response, Error>,
        wait: Duration,
    ) {
        let until = self.now + wait;
        if let Some(call) = self.calls.get_mut(id).filter(|call| call.last_resort.is_none()) {
            call.last_resort = Some(Box::new(outcome));
            self.calls.adjust_clock(id, |clock| clock.set_alarm(until));
        }
    }

    /// The call has shown that it is still running.
    pub(super) fn drop_last_resort(&mut self, id: CallId) {
        let is_guess = self
            .calls
            .get(id)
            .and_then(Call::sent)
            .is_some_and(|sent| self.transport.is_one_stream(sent.link));
        if is_guess && self.calls.get_mut(id).and_then(|call| call.last_resort.take()).is_some() {
            self.calls.adjust_clock(id, |clock| _ = clock.clear_alarm());
        }
    }

    /// Every response that was to come over a link is lost.
    pub(super) fn lose_calls(&mut self, link: Link, error: &Error) {
        for id in self.calls.select(|call| call.sent().is_some_and(|sent| sent.link == link)) {
            if let Some(Ok(response)) =
                self.calls.get_mut(id).and_then(|call| call.last_resort.take()).map(|it| *it)
            {
                self.take_response(id, response);
            } else if let Some(sent) = self.unsend(id) {
                let (cause, delivery) = match self.transport.withdraw(sent.ticket) {
                    true => (Cause::Unsent, Delivery::NotRun),
                    false => (Cause::Broken, Delivery::MayHaveRun),
                };
                self.judge_failure(id, sent, cause, error.clone().with_delivery(delivery));
            }
        }
    }

    /// Sends a failed request again only where that can't run anything twice, and else ends the call.
    fn judge_failure(&mut self, id: CallId, sent: Sent, cause: Cause, mut error: Error) {
        let Some(call) = self.calls.get_mut(id) else { return };
        // These refuse only with a 400. A tool that is a client itself may pass one on, having run.
        let refusal = error.code().filter(|_| sent.modern && error.status() == Some(400));
        if matches!(refusal, Some(RpcError::HEADER_MISMATCH | RpcError::UNSUPPORTED_VERSION)) {
            error = error.with_delivery(Delivery::NotRun);
        }
        call.may_have_run |= error.delivery() != Delivery::NotRun;
        if call.owner == Owner::Host && error.delivery() == Delivery::Answered {
            self.connection.forgive();
        }
        let outdated = refusal == Some(RpcError::UNSUPPORTED_VERSION);
        let repeatable = call.options.idempotent
            || only_reads(&call.method) && !matches!(call.flow, Flow::Task(_));
        let is_lost = matches!(cause, Cause::Broken | Cause::Unanswered)
            && error.kind() == ErrorKind::ConnectionClosed;
        let is_gone = cause == Cause::SessionGone && self.config.replay_on_expiry;
        let retry = match call.owner {
            // A keep-alive connection that was stale says nothing of the session.
            Owner::HealthCheck => (is_lost && self.transport.is_http()).then_some(Retry::Lost),
            // It has a budget of its own.
            Owner::Subscription(_) => None,
            _ if outdated || is_gone => Some(Retry::Refused),
            _ if refusal == Some(RpcError::HEADER_MISMATCH) && call.method == "tools/call" => {
                Some(Retry::Catalog)
            }
            _ if cause == Cause::Unsent => Some(Retry::Unsent),
            _ => (is_lost && repeatable).then_some(Retry::Lost),
        };
        let retry = retry.filter(|&retry| call.retries.take(retry));
        if error.code() == Some(RpcError::METHOD_NOT_FOUND) {
            error = error.context(format_args!(
                "the server does not support this {}",
                excerpt(call.method.as_bytes())
            ));
        }

        let owner = call.owner;
        if owner != Owner::HealthCheck && matches!(error.status(), Some(400..500)) {
            self.connection.refusal = error.rpc().cloned();
        }
        match refusal {
            _ if outdated => self.judge_link(sent.link, Cause::SessionGone, &error),
            _ if self.connection.unproven
                && error.rpc().is_some()
                && self.is_current(sent.link) =>
            {
                self.drop_link(error.clone(), Parting::Abrupt)
            }
            Some(RpcError::HEADER_MISMATCH | RpcError::MISSING_CAPABILITY) => {}
            _ => self.judge_link(sent.link, cause, &error),
        }
        match retry {
            Some(Retry::Catalog) => self.await_catalog(id),
            Some(_) if owner == Owner::HealthCheck => self.dispatch(id),
            Some(_) => self.calls.set_phase(id, Phase::Waiting),
            None => self.fail_request(id, error),
        }
    }

    /// A call's request has failed for good. That ends the call, unless it was only a task's poll.
    pub(super) fn fail_request(&mut self, id: CallId, error: Error) {
        match self.calls.get(id).map(|call| &call.flow) {
            Some(Flow::Task(_)) => self.take_task_failure(id, error),
            _ => self.end_call(id, Err(error)),
        }
    }

    /// What one message's failure says about the link that it was sent on.
    pub(super) fn judge_link(&mut self, link: Link, cause: Cause, error: &Error) {
        match cause {
            _ if !self.is_current(link) => {}
            Cause::SessionGone => {
                self.drop_link(error.clone().context("the session has expired"), Parting::Gone)
            }
            Cause::Suspicious => self.doubt(link, Doubt::Refusal),
            Cause::Broken | Cause::Unanswered | Cause::NoCredential
                if self.transport.is_stateful() =>
            {
                self.doubt(link, Doubt::Refusal);
            }
            _ => {}
        }
    }

    /// Acts on one call's clock. Says whether any was due.
    pub(super) fn expire_call(&mut self) -> bool {
        let Some((id, expiry)) = self.calls.pop_expired(self.now) else { return false };
        let Some(call) = self.calls.get_mut(id) else { return false };
        match (expiry, call.last_resort.take().map(|it| *it), call.sent()) {
            (_, Some(Ok(response)), _) => self.take_response(id, response),
            // An error that names no call can't be for one that has not left.
            (Expiry::Alarm, Some(Err(_)), Some(sent)) if self.transport.withdraw(sent.ticket) => {
                self.calls.set_phase(id, Phase::Waiting)
            }
            (Expiry::Alarm, Some(Err(error)), Some(sent)) => {
                self.unsend(id);
                self.judge_failure(id, sent, Cause::Unanswered, error);
            }
            (Expiry::Alarm, _, Some(sent)) => self.recheck_task(id, sent.ticket),
            (Expiry::Alarm, _, None) => self.calls.set_phase(id, Phase::Waiting),
            (Expiry::Idle(limit), ..) => {
                self.time_out(id, limit, "without progress (idle_timeout)")
            }
            (Expiry::Total(limit), ..) => self.time_out(id, limit, "in all (total_timeout)"),
        }
        true
    }

    fn time_out(&mut self, id: CallId, limit: Duration, which: &str) {
        let Some(call) = self.calls.get(id) else { return };
        let message =
            format!("{} timed out after {limit:?} {which}", excerpt(call.method.as_bytes()));
        if let Some(sent) = call.sent().filter(|_| self.transport.is_stateful()) {
            self.doubt(sent.link, Doubt::Silence);
        }
        self.end_call(id, Err(Error::new(ErrorKind::Timeout, message)));
    }
}
