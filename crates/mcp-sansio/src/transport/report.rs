//! What a transport tells the session.

use super::{Link, Ticket};
use crate::wire::Message;
use crate::{Challenge, Diagnostic, Error};

#[derive(Debug)]
pub(crate) enum Report {
    /// The link can take messages.
    Opened(Link),
    /// The link is gone, and with it every response that was to come over it.
    Lost(Link, Error),
    /// A message came, on the HTTP stream of the request `via` if on any.
    Message {
        link: Link,
        via: Option<Ticket>,
        message: Message,
    },
    /// A message came in a form that may be only a log of it.
    Doubtful(Link, Message),
    /// A notice or a reply was written or acknowledged.
    Delivered(Ticket),
    /// The transport has given up on a message.
    Failed(Ticket, Fault),
    Listening(Listening),
    /// Requests are held until `authorize` is called.
    AuthNeeded(Option<Challenge>),
    Diagnostic(Diagnostic),
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) link: Link,
    pub(crate) cause: Cause,
    pub(crate) error: Error,
}

/// What a failure says about anything beyond its own message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Nothing.
    Own,
    /// It never left a link that was lost.
    Unsent,
    /// The server has forgotten the session, and refused the message for that.
    SessionGone,
    /// A refusal that may be ordinary, or may be how this server shows a dead session.
    Suspicious,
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
    Shaken {
        refused: bool,
    },
    /// No more tries: the budget is spent, or the server doesn't offer the stream.
    Down {
        error: Error,
        refused: bool,
    },
}
