//! Replies to a server's requests. Each is delivered, or else the calls that may wait for it fail.

use alloc::format;

use super::Session;
use super::calls::{Call, Owner};
use crate::io::Headers;
use crate::table::Table;
use crate::transport::{Kind, Link, Outgoing, Parting, Ticket};
use crate::wire::{Object, one_line};
use crate::{CallId, Delivery, Error, ErrorKind, Json, RpcError};

/// A server that sends requests and takes no replies must not fill memory with them.
const MAX_UNDELIVERED: usize = 16_384;

/// The calls that may be waiting for a reply to reach the server.
#[derive(Clone, Copy, Debug)]
pub(super) enum Waiters {
    None,
    Call(CallId),
    /// On a stream that calls share, any that was in flight: those sent up to this ticket.
    UpTo(Ticket),
}

/// The replies that are on their way.
#[derive(Default)]
pub(super) struct Replies {
    undelivered: Table<(Link, Waiters, usize)>,
    bytes: usize,
}

impl Replies {
    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<(Link, Waiters)> {
        let (link, waiters, bytes) = self.undelivered.remove(ticket)?;
        self.bytes -= bytes;
        Some((link, waiters))
    }
}

impl Session {
    pub(super) fn reply(
        &mut self,
        link: Link,
        id: &[u8],
        answer: Result<Json, RpcError>,
        waiters: Waiters,
    ) {
        let mut message = Object::envelope(0);
        message.raw("id", one_line(id.into()));
        match answer {
            Ok(result) => message.raw("result", result.as_bytes()),
            Err(error) => message.nested("error", |object| {
                object.raw("code", format!("{}", error.code())).string("message", error.message());
                if let Some(data) = error.data() {
                    object.raw("data", one_line(data.as_bytes().into()));
                }
            }),
        };
        if self.is_in_use(link) {
            let (ticket, body) = (self.calls.new_ticket(), message.finish());
            self.replies.undelivered.insert(ticket, (link, waiters, body.len()));
            self.replies.bytes += body.len();
            self.transport.send(Outgoing {
                ticket,
                link,
                kind: Kind::Reply,
                body,
                headers: Headers::default(),
            });
        }
    }

    /// Gives up on a link whose server asks for more replies than it takes. Says whether it did.
    pub(super) fn refuse_flood(&mut self, link: Link) -> bool {
        let limit = self.config.limits.queued_bytes;
        let error = if self.replies.undelivered.len() >= MAX_UNDELIVERED {
            let message =
                format!("the server sends requests, and has not taken {MAX_UNDELIVERED} replies");
            Error::new(ErrorKind::Limit, message)
        } else if self.replies.bytes > limit {
            Error::limit(
                "max_queued_bytes",
                limit,
                "the server sends requests, and takes no replies",
            )
        } else {
            return false;
        };
        self.fail_waiters(link, Waiters::UpTo(Ticket::MAX), &error);
        if self.is_current(link) {
            self.drop_link(error, Parting::Abrupt);
        } else if self.is_being_opened(link) {
            self.abort_attempt(error);
        }
        true
    }

    /// The transport has given up on a message, which may be a reply.
    pub(super) fn lose_reply(&mut self, ticket: Ticket, error: &Error) {
        if let Some((link, waiters)) = self.replies.remove(ticket) {
            let error =
                error.clone().context("the answer to the server's request was not delivered");
            self.fail_waiters(link, waiters, &error);
        }
    }

    fn fail_waiters(&mut self, link: Link, waiters: Waiters, error: &Error) {
        let calls = match waiters {
            Waiters::None => return,
            Waiters::Call(call) => [call].into(),
            Waiters::UpTo(last) => self.calls.select(|call: &Call| {
                call.owner == Owner::Host
                    && call.sent().is_some_and(|sent| sent.link == link && sent.ticket <= last)
            }),
        };
        for call in calls {
            // Ending it finds out whether it had left.
            self.end_call(call, Err(error.clone().with_delivery(Delivery::NotRun)));
        }
    }
}
