//! Routing what the transport reports to the machine that it concerns.

use alloc::format;
use alloc::string::String;
use core::mem;
use core::time::Duration;

use super::Session;
use super::calls::{Call, Owner};
use super::handshake::Heard;
use crate::text::excerpt;
use crate::transport::{Cause, Fault, Link, Parting, Report, Ticket};
use crate::wire::{Flaw, Message, Outcome, Response, scan};
use crate::{CallId, Delivery, Error, Event, Json, Notification, RpcError};

/// How long a proper response gets to overtake one that may not be the call's at all.
const BENEFIT_OF_DOUBT: Duration = Duration::from_secs(2);

impl Session {
    pub(super) fn take_report(&mut self, report: Report) {
        match report {
            Report::Message { link, via, message } => {
                self.connection.heard += 1;
                self.take_message(link, via, message);
            }
            Report::Opened(link) if self.is_being_opened(link) => self.hear(Heard::Opened),
            Report::Opened(_) => {}
            Report::Lost(link, error) if self.is_being_opened(link) => {
                self.hear(Heard::Lost(error))
            }
            Report::Lost(link, error) => {
                if self.is_current(link) {
                    // A link that is lost as soon as it is made must use up the waiting calls' try,
                    // or they would launch one after another without end.
                    self.steer();
                    self.drop_link(error.clone(), Parting::Gone);
                }
                self.lose_calls(link, &error);
            }
            Report::Doubtful(link, message) => self.take_doubtful(link, message),
            Report::Delivered(ticket) => match self.calls.by_ticket(ticket) {
                Some(call) => self.end_call(call, Ok(Json::EMPTY_OBJECT)),
                None if self.replies.remove(ticket).is_some() => {}
                None => self.hear_of(ticket, Ok(Json::EMPTY_OBJECT)),
            },
            Report::Failed(ticket, Fault { link, cause, error }) => {
                match self.calls.by_ticket(ticket) {
                    Some(call) => self.take_failure(call, cause, error),
                    None if self.is_handshake(ticket) => self.hear_of(ticket, Err((cause, error))),
                    None => {
                        self.note(format!(
                            "a message that no call waits for was not delivered: {error}"
                        ));
                        self.lose_reply(ticket, &error);
                        self.judge_link(link, cause, &error);
                    }
                }
            }
            Report::Listening(news) => self.take_listening_news(news),
            Report::AuthNeeded(challenge) => self.start_login(challenge),
            Report::Diagnostic(diagnostic) => self.events.push(Event::Diagnostic(diagnostic)),
        }
    }

    pub(super) fn is_being_opened(&mut self, link: Link) -> bool {
        link == self.transport.link()
            && self.connection.attempt().is_some_and(|attempt| attempt.has_begun())
    }

    pub(super) fn is_in_use(&mut self, link: Link) -> bool {
        self.is_current(link)
            || self.is_being_opened(link)
            || self.calls.any(|call| call.sent().is_some_and(|sent| sent.link == link))
    }

    fn is_handshake(&mut self, ticket: Ticket) -> bool {
        self.connection.attempt().is_some_and(|attempt| attempt.awaits(ticket))
    }

    fn take_message(&mut self, link: Link, via: Option<Ticket>, message: Message) {
        let via = via.and_then(|ticket| self.calls.by_ticket(ticket));
        match message {
            Message::Response(response) => self.route_response(link, response),
            // A reply would keep the link open, for as long as the server cared to go on asking.
            Message::Request { .. } if !self.is_in_use(link) => {
                self.note("ignored a request on a connection that has been left")
            }
            Message::Request { id, method, params } => {
                self.take_request(link, via, id, &method, params)
            }
            Message::Notification { method, params: Ok(params) } => {
                self.take_notification(link, via, method, params)
            }
            Message::Notification { method, params: Err(flaw) } => {
                let cause = self.config.limits.breach(flaw);
                self.note(format!(
                    "skipped the notification {}: {cause}",
                    excerpt(method.as_bytes())
                ));
            }
        }
    }

    /// Takes what may be only a log of a message, where being wrong costs less than waiting for ever.
    fn take_doubtful(&mut self, link: Link, message: Message) {
        match message {
            Message::Response(response) if response.repair.is_none() => {
                match response.id.and_then(|ticket| self.calls.by_ticket(ticket)) {
                    Some(call) => self.keep_last_resort(call, Ok(response), BENEFIT_OF_DOUBT),
                    None if response.id.is_some_and(|ticket| self.is_handshake(ticket)) => {
                        self.route_response(link, response)
                    }
                    None => {}
                }
            }
            Message::Request { ref method, .. }
                if ["ping", "roots/list", "elicitation/create", "sampling/createMessage"]
                    .contains(&&**method) =>
            {
                self.take_message(link, None, message);
            }
            _ => {}
        }
    }

    /// An error under no id that was ever sent, on a stream that all calls share. It is the last
    /// resort of the newest call, if that is the only one or nothing else has come since it left.
    fn take_unclaimed(&mut self, link: Link, error: Error) {
        self.note(format!("an error names no call: {error}"));
        // That is how some servers meet a notification.
        if matches!(error.code(), Some(-32600 | RpcError::METHOD_NOT_FOUND))
            && mem::take(&mut self.connection.has_notified)
        {
            return;
        }
        let is_out = |call: &Call| {
            call.sent().is_some_and(|sent| sent.link == link)
                && call.last_resort.is_none()
                && call.method != "subscriptions/listen"
        };
        let out = self.calls.select(is_out);
        let newest = out
            .iter()
            .filter_map(|&id| Some((self.calls.get(id)?.sent()?, id)))
            .max_by_key(|(sent, _)| sent.ticket);
        if let Some((_, id)) =
            newest.filter(|(sent, _)| out.len() == 1 || sent.heard + 1 == self.connection.heard)
        {
            self.keep_last_resort(
                id,
                Err(error.with_delivery(Delivery::MayHaveRun)),
                BENEFIT_OF_DOUBT,
            );
        }
    }

    /// A response counts on whichever channel it comes.
    fn route_response(&mut self, link: Link, response: Response) {
        if let Some(call) = response.id.and_then(|ticket| self.calls.by_ticket(ticket)) {
            return self.take_response(call, response);
        }
        // Legacy servers refuse a probe under an id of their own.
        let unclaimed = !matches!(response.outcome, Outcome::Result(_))
            && !response.id.is_some_and(|id| self.calls.was_issued(id));
        let ticket = match self.connection.attempt() {
            Some(attempt) if unclaimed => attempt.oldest_request(),
            Some(attempt) => response.id.filter(|&ticket| attempt.awaits(ticket)),
            None => None,
        };
        let expected = response.id.is_some_and(|ticket| self.calls.take_expected_stray(ticket));
        let outcome = match response.outcome {
            Outcome::Result(reply) => Ok(reply.json),
            Outcome::Error(rpc) => Err(Error::from_rpc(rpc)),
            // Instructions that were cut in mid-character are no reason not to connect.
            Outcome::Flawed(Flaw::CutSurrogate, Some(result)) => Ok(result),
            Outcome::Flawed(flaw, _) => Err(self.config.limits.breach(flaw)),
        };
        match (ticket, outcome) {
            (Some(ticket), outcome) => {
                self.hear_of(ticket, outcome.map_err(|error| (Cause::Own, error)))
            }
            (None, Ok(_)) if expected => {}
            (None, Ok(_)) => self.note("ignored a late, repeated or stray result"),
            (None, Err(error)) if unclaimed && self.transport.is_one_stream(link) => {
                self.take_unclaimed(link, error)
            }
            (None, Err(error)) => {
                self.note(format!("ignored an error that no call waits for: {error}"))
            }
        }
    }

    fn take_notification(&mut self, link: Link, via: Option<CallId>, method: String, params: Json) {
        let text = params.as_bytes();
        let call = match method.as_str() {
            "notifications/progress" => {
                let call = match scan::get(text, &["progressToken"]) {
                    Some(token) => {
                        scan::integer(token).and_then(|token| token.try_into().ok()).map(CallId)
                    }
                    None => via,
                };
                let Some(call) = call.filter(|&call| self.calls.get(call).is_some()) else {
                    return self.note("ignored progress for no call that is under way");
                };
                let now = self.now;
                self.calls.adjust_clock(call, |clock| clock.progress(now));
                self.drop_last_resort(call);
                Some(call)
            }
            "notifications/cancelled" => return self.take_cancellation(link, text),
            "notifications/subscriptions/acknowledged" => {
                return self.take_acknowledgement(via, text);
            }
            "notifications/tasks" | "notifications/tasks/status" => {
                self.take_task_notification(text).or(via)
            }
            _ => {
                if method == "notifications/tools/list_changed" {
                    self.catalog.invalidate();
                }
                self.take_change(via, &method, text);
                via
            }
        };
        let call =
            call.filter(|&call| self.calls.get(call).is_some_and(|call| call.owner == Owner::Host));

        self.events.push(Event::Notification(Notification { call, method, params }));
    }

    /// The server takes back a question of its own, or in 2026-07-28 ends a subscription's stream.
    fn take_cancellation(&mut self, link: Link, params: &[u8]) {
        let Some(id) = scan::get(params, &["requestId"]) else { return };
        if !self.withdraw_request(link, id) {
            self.end_listen_request(id);
        }
    }
}
