//! One purpose pursued over HTTP, through any redirects, challenges and resumptions.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::time::Duration;

use bytes::Bytes;

use super::body::Body;
use crate::base::{Budget, Delivery, Error, ErrorKind, Instant, RpcError, Timer};
use crate::client::io::Channel;
use crate::client::outgoing::{Kind, LinkId, MessageId};
use crate::protocol::code;
use crate::wire::{Headers, Url};

/// What an exchange is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    /// Ending a session. First in order, since it waits for no credential.
    Delete(LinkId),
    /// The one stream of HTTP+SSE.
    Events(LinkId),
    /// The GET stream of Streamable HTTP.
    Listen(LinkId),
    Message(MessageId),
}

pub(super) struct Exchange {
    pub(super) link: LinkId,
    pub(super) stage: Stage,
    pub(super) timer: Timer,
    /// The message, until its POST has been accepted. After that, only a GET can follow.
    pub(super) post: Option<(Bytes, Headers)>,
    pub(super) kind: Option<Kind>,
    /// Bytes are out, and no refusal has shown that they did nothing.
    pub(super) may_have_run: bool,
    /// Nobody waits any more. The rest of the reply is read so that the connection can be reused.
    pub(super) done: bool,
    pub(super) redirected: Option<Url>,
    pub(super) redirects: usize,
    /// If it is answered where it was sent on, that becomes the endpoint of its link.
    pub(super) moves_endpoint: bool,
    pub(super) challenges: usize,
    /// Which credential the last request carried.
    pub(super) epoch: u64,
    pub(super) stream: Stream,
}

pub(super) enum Stage {
    /// To be handed out by `poll_action`.
    Queued,
    Sent(Channel),
    Reading(Channel, Box<Reading>),
    /// Waiting out a back-off.
    Resting,
    /// Accepted; the response is to come on the HTTP+SSE stream.
    Accepted,
}

/// What is known of a stream across its connections.
#[derive(Default)]
pub(super) struct Stream {
    pub(super) last_event_id: Option<String>,
    pub(super) retry: Duration,
    pub(super) budget: Budget,
    /// When the current connection, and the end of the last good one, were.
    pub(super) up_since: Option<Instant>,
    pub(super) down_since: Option<Instant>,
}

/// A response being read.
pub(super) struct Reading {
    pub(super) status: u16,
    pub(super) retry_after: Option<Duration>,
    pub(super) body: Body,
    /// A JSON-RPC error in it that ends the exchange, and whether it had the request's id.
    pub(super) refusal: Option<(RpcError, bool)>,
    /// It holds a message under the request's id that can't be decoded.
    pub(super) damaged_answer: bool,
    /// Its head, if that calls for sending a call again. The body may yet show that the call has run.
    pub(super) deferred_head: Option<Headers>,
    /// It brought a real message, which a keep-alive is not.
    pub(super) fruitful: bool,
    /// It is known to be a failure, and is read a little longer only to learn more.
    pub(super) doomed: bool,
    /// It is in the middle of a message that is too large.
    pub(super) skipping: bool,
}

/// How one HTTP request ended.
pub(super) enum Ending {
    /// The body is over, or enough of it has been read.
    Read,
    NotSent(String),
    Broken(String),
    /// No response began in time.
    Overdue,
    /// The core stopped it, for this reason.
    Rejected(Error),
    /// It was never sent, for want of a credential.
    NoCredential(Error),
}

impl Exchange {
    pub(super) fn new(link: LinkId) -> Self {
        Self {
            link,
            stage: Stage::Queued,
            timer: Timer::default(),
            post: None,
            kind: None,
            may_have_run: false,
            done: false,
            redirected: None,
            redirects: 0,
            moves_endpoint: false,
            challenges: 0,
            epoch: 0,
            stream: Stream::default(),
        }
    }

    pub(super) fn awaits_response(&self) -> bool {
        !self.done
            && matches!(
                self.kind,
                Some(Kind::Probe | Kind::Initialize | Kind::Request | Kind::HealthCheck)
            )
    }

    pub(super) fn delivery(&self) -> Delivery {
        if self.may_have_run { Delivery::MayHaveRun } else { Delivery::NotRun }
    }
}

impl Stream {
    /// Takes note of what a connection brought, and refills the budget if that was a real message.
    pub(super) fn learn(&mut self, reading: &Reading) {
        let Some(decoder) = reading.body.decoder() else { return };
        self.retry = decoder.retry().unwrap_or(self.retry);
        let id = str::from_utf8(decoder.last_event_id()).ok();
        let id = id.filter(|id| !id.is_empty() && Headers::is_value(id));
        // A server that ignores `Last-Event-ID` sends the same messages again and ends on the same id.
        let repeated = id.is_some() && id == self.last_event_id.as_deref();
        if reading.fruitful && !repeated {
            self.budget.refill();
        }
        if let Some(id) = id {
            self.last_event_id = Some(id.into());
        }
    }
}

impl Reading {
    pub(super) fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(super) fn is_stream(&self) -> bool {
        self.succeeded() && self.body.is_stream()
    }

    /// Whether it holds a response under the request's id, which shows that a tool has seen the
    /// request, and may only be passing on the status of an API behind it.
    pub(super) fn is_answer(&self) -> bool {
        self.damaged_answer || matches!(self.refusal, Some((_, true)))
    }

    /// Whether enough has been read to know that it is no such answer.
    pub(super) fn is_no_answer(&self) -> bool {
        !self.is_answer() && (self.refusal.is_some() || self.body.is_exhausted())
    }

    /// Whether the status says "not now" rather than "no".
    pub(super) fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 409 | 425 | 429 | 500..)
    }

    fn error(&self) -> Option<Error> {
        let status = self.status;
        let kind =
            if matches!(status, 401 | 403) { ErrorKind::Unauthorized } else { ErrorKind::Http };
        let error = match &self.refusal {
            Some((rpc, _)) if self.succeeded() => return Some(code::to_error(rpc.clone())),
            None if self.succeeded() => return None,
            Some((rpc, own_id)) => {
                let error = code::to_error(rpc.clone()).context(format_args!("HTTP {status}"));
                if *own_id && kind == ErrorKind::Http { error } else { error.with_kind(kind) }
            }
            None => match self.body.gist() {
                gist if gist.is_empty() => {
                    Error::new(kind, format!("the server answered HTTP {status}"))
                }
                gist => Error::new(kind, format!("HTTP {status}: {gist}")),
            },
        };
        Some(error.with_status(status, self.retry_after))
    }
}

impl Ending {
    /// Says what went wrong, when something was expected of the reply and didn't come.
    pub(super) fn explain(&self, reading: Option<&Reading>, url: &Url) -> Error {
        let closed = |message| Error::new(ErrorKind::ConnectionClosed, message);
        if let Some(error) = reading.and_then(Reading::error) {
            return error;
        }
        match (self, reading) {
            (Self::Rejected(error) | Self::NoCredential(error), _) => error.clone(),
            (Self::NotSent(cause), _) if cause.contains(url.host()) => {
                Error::new(ErrorKind::Unreachable, cause)
            }
            (Self::NotSent(cause), _) => Error::new(
                ErrorKind::Unreachable,
                format!("could not reach {}: {cause}", url.origin()),
            ),
            (Self::Broken(cause), _) => closed(format!("the connection closed early: {cause}")),
            (Self::Overdue, _) => {
                closed("the server did not acknowledge the request in time".into())
            }
            (Self::Read, Some(reading)) if !reading.is_stream() => {
                let (status, gist) = (reading.status, reading.body.gist());
                let body = if gist.is_empty() { "" } else { ": " };
                let message =
                    format!("HTTP {status} came without the expected message{body}{gist}");
                Error::new(ErrorKind::InvalidReply, message)
            }
            (Self::Read, _) => {
                closed("the connection closed early: the server ended the stream".into())
            }
        }
    }
}
