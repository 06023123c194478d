//! The replies that are on their way to the server, so that none is lost in silence.

use alloc::format;

use super::outgoing::{MessageId, Outgoing, Waiters};
use super::settings::Limits;
use crate::base::{Error, ErrorKind, Table};

/// A server that sends requests and takes no replies must not fill memory with them.
const MAX_UNDELIVERED: usize = 16_384;

#[derive(Default)]
pub(crate) struct Replies {
    /// Who may be waiting for each, and its size.
    undelivered: Table<MessageId, (Waiters, usize)>,
    bytes: usize,
}

impl Replies {
    pub(crate) fn oldest(&self) -> Option<MessageId> {
        self.undelivered.first().map(|(message, _)| message)
    }

    pub(crate) fn insert(&mut self, reply: &Outgoing, waiters: Waiters) {
        self.undelivered.insert(reply.id, (waiters, reply.body.len()));
        self.bytes += reply.body.len();
    }

    /// A message has been delivered or given up. Says who waits for it, if it is a reply.
    pub(crate) fn remove(&mut self, message: MessageId) -> Option<Waiters> {
        let (waiters, bytes) = self.undelivered.remove(message)?;
        self.bytes -= bytes;
        Some(waiters)
    }

    /// A message has been given up. Says who has to fail for that, if it is a reply.
    pub(crate) fn fail(&mut self, message: MessageId, error: &Error) -> Option<Waiters> {
        // A server that takes no responses at all can't be waiting for one to its keep-alive.
        let takes_none = error
            .status()
            .map_or(error.rpc().is_some(), |status| matches!(status, 400 | 405 | 415 | 422));
        self.remove(message)
            .filter(|waiters| !(takes_none && matches!(waiters, Waiters::Pinged(_))))
    }

    /// The transport has dropped them all, with their link.
    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    /// The reason to give up on the server, if there is no room for one more reply.
    pub(crate) fn overflow(&self, limits: &Limits) -> Option<Error> {
        if self.undelivered.len() >= MAX_UNDELIVERED {
            let message =
                format!("the server sends requests, and has not taken {MAX_UNDELIVERED} replies");
            return Some(Error::new(ErrorKind::Limit, message));
        }
        let what = "the server sends requests, and takes no replies";
        (self.bytes > limits.queued_bytes)
            .then(|| Error::limit("Config::max_queued_bytes", limits.queued_bytes, what))
    }
}
