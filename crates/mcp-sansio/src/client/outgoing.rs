//! Messages on their way out.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use super::event::CallId;
use crate::wire::{Headers, Params};

/// Names one outgoing message, and is never reused. For a request, it is the JSON-RPC id too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MessageId(pub(crate) u64);

/// Names one link to the server: a launch of its process, an HTTP session, or an HTTP+SSE stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LinkId(pub(crate) u64);

impl From<MessageId> for u64 {
    fn from(id: MessageId) -> Self {
        id.0
    }
}

impl From<LinkId> for u64 {
    fn from(id: LinkId) -> Self {
        id.0
    }
}

/// A call's next request, before it is put in the words of a revision.
pub(crate) struct Draft<'a> {
    pub(crate) id: MessageId,
    pub(crate) kind: Kind,
    pub(crate) takes_room: bool,
    pub(crate) call: CallId,
    pub(crate) method: &'a str,
    /// A JSON object without `_meta`.
    pub(crate) params: Cow<'a, [u8]>,
    /// The parameters as the host gave them, for their `_meta`.
    pub(crate) given: &'a Params,
}

/// A message that is ready for the transport.
#[derive(Debug)]
pub(crate) struct Outgoing {
    pub(crate) id: MessageId,
    pub(crate) link: LinkId,
    pub(crate) kind: Kind,
    /// It counts against the limit on calls in flight.
    pub(crate) takes_room: bool,
    pub(crate) body: Vec<u8>,
    /// The headers that mirror the body, for a transport that carries headers.
    pub(crate) headers: Headers,
}

/// What a transport has to know about a message, since it never reads one that it sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `server/discover` in a handshake.
    Probe,
    /// `initialize`, whose reply names the HTTP session.
    Initialize,
    Request,
    /// The request that checks on a session. It has no effect, so any redirect can be followed.
    HealthCheck,
    /// A notification that someone waits to see delivered.
    Notification,
    /// A response to the server, which waits for it. Passing trouble is tried again.
    Reply,
    /// A message that nobody waits for, such as a cancellation. It gets one try.
    BestEffort,
}

impl Kind {
    pub(crate) fn opens_handshake(self) -> bool {
        matches!(self, Self::Probe | Self::Initialize)
    }
}

/// The calls that may be waiting for a reply to reach the server.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Waiters {
    None,
    Call(CallId),
    /// The reply is to a `ping` on this call's stream, which may only be keeping it open.
    Pinged(CallId),
    /// On a stream that calls share, any that was in flight: those sent up to this message.
    UpTo(MessageId),
}

/// How to leave a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leave {
    /// Let the server finish, and tell it.
    Gracefully,
    /// It has failed: tell the server, but don't wait for it.
    Abruptly,
    /// The server has forgotten it already, so there is nobody to tell.
    Silently,
}
