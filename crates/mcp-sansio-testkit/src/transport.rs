//! How a client reaches the server, and what comes back.

use mcp_sansio::{Channel, Input};

/// How a client reaches a [`ScriptedServer`](crate::ScriptedServer).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// A process, as for `Config::stdio`.
    Stdio,
    /// A pair of byte streams, as for `Config::streams`.
    Streams,
    /// Whole messages, as for `Config::messages`.
    Messages,
    /// Streamable HTTP.
    Streamable,
    /// HTTP+SSE, which only revisions before 2026-07-28 have.
    Sse,
}

/// An [`Input`] that can be looked into, for a test that puts it through transport code of its own.
/// Each variant is the constructor of the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signal {
    /// The process is running, or there is a connection.
    Opened,
    /// The last write went out.
    Written,
    /// The status and the headers of an HTTP response.
    Head(u16, Vec<(String, String)>),
    /// Bytes cut anywhere, or with [`Transport::Messages`] one message.
    Data(Vec<u8>),
    /// The output or the body ended cleanly.
    Ended,
    /// Bytes of the process's stderr.
    Stderr(Vec<u8>),
    /// The process's stderr ended.
    StderrEnded,
    /// The process exited, with this status.
    Exited(String),
    /// The launch, connection or write failed before any byte went.
    NotSent(String),
    /// The channel failed.
    Failed(String),
}

impl Signal {
    /// What a session is told of this.
    pub fn into_input(self, channel: Channel) -> Input {
        match self {
            Self::Opened => Input::opened(channel),
            Self::Written => Input::written(channel),
            Self::Head(status, headers) => Input::head(channel, status, headers),
            Self::Data(bytes) => Input::data(channel, bytes),
            Self::Ended => Input::ended(channel),
            Self::Stderr(bytes) => Input::stderr(channel, bytes),
            Self::StderrEnded => Input::stderr_ended(channel),
            Self::Exited(status) => Input::exited(channel, status),
            Self::NotSent(cause) => Input::not_sent(channel, cause),
            Self::Failed(cause) => Input::failed(channel, cause),
        }
    }
}
