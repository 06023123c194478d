//! The exchange of one message: its POST, and the GETs that resume its stream.

use alloc::format;
use core::time::Duration;

use super::Http;
use super::exchange::{Ending, Exchange, Key, Reading, Stage};
use super::link::Style;
use crate::base::{Delivery, Error, ErrorKind};
use crate::client::context::Context;
use crate::client::outgoing::{Kind, MessageId, Outgoing};
use crate::client::report::{Cause, Fault, Report};
use crate::protocol::header;
use crate::wire::Headers;

/// How long to wait for the end of a reply that nobody needs, to save its connection.
const LINGER: Duration = Duration::from_secs(1);
const MAX_LINGERING: usize = 256;
/// How long after a stream broke the server may be unreachable before it counts as dead.
const OUTAGE: Duration = Duration::from_secs(4);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// With these, a reply is delivered or given up within a few seconds.
const MAX_REPLY_RETRIES: usize = 4;
const LONGEST_REPLY_DELAY: Duration = Duration::from_secs(5);
const LAST_CONNECT: Duration = Duration::from_millis(750);

impl Http {
    pub(super) fn begin_message(&mut self, cx: &mut Context, message: Outgoing) {
        let Outgoing { id, link, kind, body, headers } = message;
        if let (Kind::Probe | Kind::Initialize, Some(route)) = (kind, self.routes.get_mut(link)) {
            // One that came with an error means nothing.
            route.session = None;
        }
        let exchange = Exchange {
            post: Some((body.into(), headers)),
            kind: Some(kind),
            ..Exchange::new(link)
        };
        self.begin(cx, Key::Message(id), exchange);
        if kind == Kind::BestEffort {
            self.set_timer(Key::Message(id), Some(cx.now + self.errand_timeout));
        }
    }

    pub(super) fn withdraw_message(&mut self, cx: &mut Context, id: MessageId) -> bool {
        self.remove(cx, Key::Message(id)).is_some_and(|exchange| !exchange.may_have_run)
    }

    pub(super) fn finish_message(&mut self, cx: &mut Context, id: MessageId) {
        let key = Key::Message(id);
        let Some(exchange) = self.exchanges.get_mut(&key).filter(|exchange| !exchange.done) else {
            return;
        };
        if matches!(exchange.stage, Stage::Sent(_) | Stage::Reading(..))
            && self.lingering < MAX_LINGERING
        {
            (exchange.done, exchange.post) = (true, None);
            self.lingering += 1;
            self.timers.set(key, &mut exchange.timer, Some(cx.now + LINGER));
        } else {
            self.remove(cx, key);
        }
    }

    /// The request got a 2xx.
    pub(super) fn accept_message(&mut self, cx: &mut Context, id: MessageId, headers: &Headers) {
        let key = Key::Message(id);
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        let was_post = exchange.post.take().is_some();
        if let (Some(Kind::Initialize), Some(route)) =
            (exchange.kind, self.routes.get_mut(exchange.link))
            && was_post
            && route.style == Style::Streamable
        {
            route.session =
                headers.get(header::SESSION_ID).filter(|id| !id.is_empty()).map(Into::into);
            route.session.iter().for_each(|id| self.identity.remember_session(id));
            cx.secrets_changed = true;
        }
        if exchange.awaits_response() {
            return self.timers.set(key, &mut exchange.timer, None);
        }
        if matches!(exchange.kind, Some(Kind::Notification | Kind::Reply)) {
            cx.report(Report::Delivered(id));
        }
        self.finish_message(cx, id);
    }

    /// Some HTTP+SSE servers open their stream for a POST too.
    pub(super) fn meet_endpoint(&mut self, cx: &mut Context, id: MessageId) {
        let kind =
            self.exchanges.get(&Key::Message(id)).filter(|it| !it.done).and_then(|it| it.kind);
        if !matches!(kind, Some(Kind::Probe | Kind::Initialize)) {
            return cx.report_note("ignored an endpoint event");
        }
        let error = Error::new(ErrorKind::InvalidReply, "the server speaks the HTTP+SSE transport");
        self.fail(cx, id, Cause::WrongTransport, error);
    }

    /// A resumption has been handed out. It must at least connect in time.
    pub(super) fn await_resumption(&mut self, cx: &Context, key: Key) {
        let down_since = self.exchanges.get(&key).and_then(|exchange| exchange.stream.down_since);
        let outage_end = down_since.unwrap_or(cx.now) + OUTAGE;
        self.set_timer(
            key,
            Some(if cx.now <= outage_end { outage_end + LAST_CONNECT } else { cx.now + OUTAGE }),
        );
    }

    /// A request ended, and the message is still unanswered or undelivered.
    pub(super) fn conclude_message(
        &mut self,
        cx: &mut Context,
        id: MessageId,
        ending: &Ending,
        reading: Option<&Reading>,
    ) {
        let key = Key::Message(id);
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        let Some(route) = self.routes.get_mut(exchange.link) else { return };
        let error = ending.explain(reading, &self.url);
        let (status, refused) = (error.status(), error.rpc().is_some());
        let (accepted, is_overdue) = (exchange.post.is_none(), matches!(ending, Ending::Overdue));
        // 2026-07-28, which has no `initialize` and so no agreed version, has no resumption either.
        let resumable = (route.version.is_some() || exchange.kind == Some(Kind::Initialize))
            && exchange.stream.last_event_id.is_some();

        let cause = match ending {
            Ending::NoCredential(_) => Cause::NoCredential,
            Ending::Rejected(_) if matches!(status, Some(301..=303)) => Cause::Refused,
            Ending::Rejected(_) if reading.is_none_or(Reading::succeeded) => Cause::Isolated,
            _ if accepted && !refused && route.style == Style::Sse => {
                exchange.stage = Stage::Accepted;
                return self.set_timer(key, None);
            }
            _ if accepted
                && resumable
                && reading.is_none_or(|it| it.is_transient() || it.is_stream() && !refused) =>
            {
                return self.resume(cx, id, reading, error);
            }
            _ if exchange.kind == Some(Kind::Reply)
                && !is_overdue
                && matches!(status, None | Some(408 | 429 | 500 | 502..=504))
                && exchange.stream.budget.has_left(MAX_REPLY_RETRIES)
                && error.retry_after() <= Some(LONGEST_REPLY_DELAY) =>
            {
                // A server ignores a response that it has had already, so this repeats nothing.
                let delay = exchange.stream.budget.spend(MAX_REPLY_RETRIES, &mut cx.jitter);
                return self.set_timer(
                    key,
                    Some(cx.now + delay.max(error.retry_after()).unwrap_or_default()),
                );
            }
            // The session has ended (2025-11-25, Transports, "Session Management").
            _ if status == Some(404)
                && !accepted
                && route.is_stateful()
                && (exchange.kind != Some(Kind::Request)
                    || reading.is_some_and(Reading::is_no_answer)) =>
            {
                exchange.may_have_run = false;
                Cause::SessionGone
            }
            _ if matches!(status, Some(300..=399 | 408 | 413 | 429)) => Cause::Isolated,
            // Where a redirect once led may have been for a while only. The check asks again.
            _ if status >= Some(400)
                && route.style == Style::Streamable
                && route.endpoint != self.url =>
            {
                route.endpoint = self.url.clone();
                Cause::Refused
            }
            _ if matches!(status, Some(502..=504)) => Cause::Broken,
            _ if status.is_some() || refused => Cause::Refused,
            Ending::Read => Cause::Unanswered,
            _ => Cause::Broken,
        };
        let answered = reading.is_some_and(|it| matches!(it.refusal, Some((_, true))))
            && exchange.may_have_run;
        let error = if answered { error.with_delivery(Delivery::Answered) } else { error };
        self.fail(cx, id, cause, error);
    }

    /// Schedules the next try at a stream, if the budget and the server's health allow one.
    fn resume(&mut self, cx: &mut Context, id: MessageId, reading: Option<&Reading>, error: Error) {
        let key = Key::Message(id);
        let Some(stream) = self.exchanges.get_mut(&key).map(|exchange| &mut exchange.stream) else {
            return;
        };
        let floor = stream.retry.max(error.retry_after().unwrap_or_default());
        // A bare 5xx is a gateway's way to say that it can't connect.
        let connected =
            reading.is_some_and(|reading| reading.status < 500 || reading.retry_after.is_some());
        if connected {
            stream.down_since = Some(cx.now);
        }
        let outage_left = stream.down_since.unwrap_or(cx.now) + OUTAGE - cx.now;
        let limit = cx.settings.limits.reconnects;
        let why = match stream.budget.spend(limit, &mut cx.jitter) {
            Some(_) if error.retry_after() > Some(LONGEST_RETRY_AFTER) => {
                "the stream can't be resumed for over a minute".into()
            }
            Some(delay) if connected || floor < outage_left => {
                return self.set_timer(key, Some(cx.now + delay.min(outage_left).max(floor)));
            }
            Some(_) => "the connection closed, and the stream could not be resumed".into(),
            None => format!(
                "gave up after {limit} resumptions that brought no message (the limit max_reconnects)"
            ),
        };
        self.fail(cx, id, Cause::Broken, error.with_kind(ErrorKind::ConnectionClosed).context(why));
    }

    fn fail(&mut self, cx: &mut Context, id: MessageId, cause: Cause, error: Error) {
        let Some(exchange) = self.remove(cx, Key::Message(id)) else { return };
        let answered = error.delivery() == Delivery::Answered && exchange.may_have_run;
        let error = if answered { error } else { error.with_delivery(exchange.delivery()) };
        cx.report(Report::Failed(id, Fault { link: exchange.link, cause, error }));
    }
}
