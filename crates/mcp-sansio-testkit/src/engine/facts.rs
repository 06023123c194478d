//! What the engine tells its owner, who may keep a record or judge the client by it.

use std::time::Duration;

use super::faults::{Aim, Fault};
use super::net::WireId;
use super::work::Tag;

/// Something that has just happened in the network or the server.
pub enum Fact {
    /// A fault has struck a request of this kind.
    Struck(Aim, Option<Tag>, Fault),
    /// The client has sent this, which is no JSON-RPC message.
    Unreadable(Vec<u8>),
    /// The client has sent a call's request with this id. Its response needs these channels.
    Sent(Tag, Option<u64>, Vec<WireId>),
    /// The client has sent a request that belongs to no call.
    SentUnprompted,
    /// The client has asked to resume this stream.
    Resumed(usize, Option<Tag>),
    /// The client has sent the cancellation of this task.
    CancelledTask(String),
    /// The reply to the server's request with this id has been written, or acknowledged.
    Replied(String),
    /// The server has begun this input round of a call.
    Ran(Tag, u8),
    /// The server has responded under an id of this call.
    Served(Tag),
    /// The server has stopped reading its pipe.
    StoppedReading,
    /// A launcher has asked a question that nobody will answer.
    Prompted,
    /// The server has sent a 401, or a 403 that no tool has earned.
    RefusedToken,
    /// The server has closed a stream after progress, for the client to resume it.
    ClosedToPoll,
    /// The server was sent a cursor of another session.
    StaleCursor,
    /// The server has said something that the model did not mean. With whether it has an error code.
    Forged(bool),
    /// This part of the protocol has come into play.
    Used(&'static str),
}

/// What a signal tells the client.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// The end of the final response to the request with this id.
    Response(Tag, u64),
    /// The same, spoilt. With whether it still shows that id.
    Garbled(Tag, u64, bool),
    /// A result after which the call goes on, when this pause is over.
    Continuation(Tag, Duration),
    /// The same, in a form that may be unfinished or only a log, so the client may wait for more.
    Logged(Tag, Duration),
    /// The end of a continuation that brings the task with this number.
    Task(Tag, Duration, usize),
    Progress(Tag),
    /// The end of a request of a job's, by that job and the number of its question.
    Request(Tag, usize, u8),
    /// Any other real message.
    News,
    /// The request did nothing. With whether that is beyond doubt at once.
    Refusal(Option<Tag>, bool),
    /// The request is to be sent again, elsewhere or with a credential. With whether it did nothing.
    Deflection(bool),
    /// The request is taken, and its response doesn't depend on this channel.
    Accepted,
    /// No response will come on this channel.
    Loss,
}
