//! What the table knows of an exchange.

use crate::base::Instant;
use crate::client::outgoing::{LinkId, MessageId};
use crate::io::Channel;

/// What an exchange is for. Requests go out in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    /// Ending a session.
    Delete(LinkId),
    /// The one stream of HTTP+SSE.
    Events(LinkId),
    /// The GET stream of Streamable HTTP.
    Listen(LinkId),
    Post(MessageId),
}

impl Key {
    /// A `DELETE` goes with whatever there is, so that no login delays a `close`.
    pub(crate) fn needs_credential(self) -> bool {
        !matches!(self, Self::Delete(_))
    }
}

/// The default is that of an exchange which is over.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Status {
    pub(crate) deadline: Option<Instant>,
    pub(crate) channel: Option<Channel>,
    pub(crate) is_queued: bool,
    /// It is a reply, and waits for its turn or has it.
    pub(crate) awaits_turn: bool,
    pub(crate) has_turn: bool,
    /// It is a call's, and has a connection or is about to need one.
    pub(crate) takes_room: bool,
    pub(crate) is_lingering: bool,
    /// It is inside a message that is too large.
    pub(crate) is_skipping: bool,
    /// Its link lasts as long as it does, even once that has been left.
    pub(crate) keeps_link: bool,
}
