//! What a transport tells the session.

use super::io::Challenge;
use super::outgoing::{LinkId, MessageId};
use crate::base::{Diagnostic, Error};
use crate::protocol::Mirroring;
use crate::wire::Message;

/// What differs between transports, as far as any other part cares.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Properties {
    /// Each message travels in an exchange of its own. So a request can fail alone, can be cancelled
    /// by closing its exchange, and runs on when its link is left.
    pub(crate) has_exchanges: bool,
    /// How a request is mirrored in headers, if the transport carries any.
    pub(crate) mirroring: Option<&'static Mirroring>,
    /// A link is the server's life. So opening one may be slow, the server stays the same while it
    /// lasts, and all that the server knows goes with it.
    pub(crate) owns_server: bool,
}

#[derive(Debug)]
pub(crate) enum Report {
    /// The link can take messages.
    Opened(LinkId),
    /// The link is gone, and with it every response that was to come over it.
    Lost(LinkId, Error),
    /// A message came, in the exchange of the request `via` if in any.
    Message {
        link: LinkId,
        via: Option<MessageId>,
        message: Message,
    },
    /// A message came behind other text on its line, so it may be only a log of one.
    MaybeLogged(LinkId, Message),
    /// A message came over several lines, from a server that has written others on one.
    Indented(LinkId, Message),
    Suspect(Suspect),
    /// A message whose response no call waits for was written or acknowledged.
    Delivered(MessageId),
    /// The transport has given up on a message.
    Failed(MessageId, Fault),
    Listening(Listening),
    AuthNeeded(Option<Challenge>),
    /// Every request is held until `authorize` is called.
    AllHeld,
    /// This one is, since it needs more scope.
    Held(MessageId),
    Diagnostic(Diagnostic),
}

/// Bytes have come that can't be used, and that may be all that will come.
#[derive(Debug)]
pub(crate) struct Suspect {
    pub(crate) link: LinkId,
    /// The request that they seem to answer, if they show which.
    pub(crate) request: Option<MessageId>,
    /// What to fail with if so. `None` takes an earlier suspicion back, since more has come.
    pub(crate) error: Option<Error>,
    /// The first key, if they are a result without its envelope. Many a log looks like one.
    pub(crate) bare_key: Option<&'static str>,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) link: LinkId,
    pub(crate) cause: Cause,
    pub(crate) error: Error,
}

/// What a failure says about anything beyond its own message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The failure concerns this message alone.
    Isolated,
    /// It never left a link that was lost.
    Unsent,
    /// The server has forgotten the session, and refused the message for that.
    SessionGone,
    /// A refusal that may be ordinary, or may be how this server shows a dead session.
    Refused,
    /// The connection failed or broke. The server may have restarted.
    Broken,
    /// The exchange ended well but without the response, which may yet come on another.
    Unanswered,
    /// The reply was the opening of an HTTP+SSE stream.
    WrongTransport,
    /// No credential could be had.
    NoCredential,
}

/// News of the stream that carries messages outside any request.
#[derive(Debug)]
pub(crate) enum Listening {
    Up,
    /// Up again, after a gap in which messages may have been lost.
    Back,
    /// A try has failed, and another will follow.
    Retrying,
    /// It broke, or was refused after it had worked. The session may be dead.
    Disrupted {
        refused: bool,
    },
    /// No more tries: the budget is spent, or the server doesn't offer the stream.
    Down {
        error: Error,
        refused: bool,
    },
}

/// How that stream stands, as far as subscribers care.
#[derive(Clone, Debug, Default)]
pub(crate) enum StreamState {
    #[default]
    Pending,
    /// It is not up, and may take long. No subscriber is kept waiting for that.
    Retrying,
    Up,
    Down(Error),
}
