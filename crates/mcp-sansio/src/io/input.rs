//! What the embedder tells the core about a channel.

use alloc::string::{String, ToString};
use core::fmt;

use bytes::Bytes;

use super::channel::Channel;
use crate::base::excerpt;
use crate::secrets::Secrets;
use crate::wire::Headers;

/// Something that happened on a [`Channel`]. Each [`Action`](crate::Action) says which to report.
///
/// A server reports only `data`, `ended`, `written` and `failed`, which are then about its client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub(crate) channel: Channel,
    pub(crate) signal: Signal,
    pub(crate) secrets: Secrets,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    Opened,
    Written,
    Head(u16, Headers),
    Data(Bytes),
    Ended,
    Stderr(Bytes),
    StderrEnded,
    Exited(String),
    NotSent(String),
    Failed(String),
}

impl Input {
    pub(crate) fn new(channel: Channel, signal: Signal) -> Self {
        Self { channel, signal, secrets: Secrets::new() }
    }

    /// The process is running, the streams are open, or the HTTP request has a connection.
    ///
    /// Where an HTTP library doesn't tell, report this as soon as the request is handed to it.
    pub fn opened(channel: Channel) -> Self {
        Self::new(channel, Signal::Opened)
    }

    /// The whole of the last write went out.
    pub fn written(channel: Channel) -> Self {
        Self::new(channel, Signal::Written)
    }

    /// The final status and the headers of an HTTP response came.
    pub fn head<N: AsRef<[u8]>, V: AsRef<[u8]>>(
        channel: Channel,
        status: u16,
        headers: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        Self::new(channel, Signal::Head(status, Headers::received(headers)))
    }

    /// Bytes of the server's output or of a response body came, cut anywhere. With
    /// [`Config::messages`](crate::Config::messages), they are one whole message.
    pub fn data(channel: Channel, bytes: impl Into<Bytes>) -> Self {
        Self::new(channel, Signal::Data(bytes.into()))
    }

    /// The server's output or the response body ended cleanly.
    pub fn ended(channel: Channel) -> Self {
        Self::new(channel, Signal::Ended)
    }

    /// Bytes of the process's stderr came. Their tail goes into errors.
    pub fn stderr(channel: Channel, bytes: impl Into<Bytes>) -> Self {
        Self::new(channel, Signal::Stderr(bytes.into()))
    }

    /// The process's stderr ended, or is not captured.
    pub fn stderr_ended(channel: Channel) -> Self {
        Self::new(channel, Signal::StderrEnded)
    }

    /// The process exited. `status` is for people, such as `exit status: 2`.
    pub fn exited(channel: Channel, status: impl fmt::Display) -> Self {
        Self::new(channel, Signal::Exited(one_line(status)))
    }

    /// The launch, connection or write failed, and no byte of it can have reached the server.
    ///
    /// The core may send those bytes again, so report [`failed`](Self::failed) when in doubt.
    pub fn not_sent(channel: Channel, cause: impl fmt::Display) -> Self {
        Self::new(channel, Signal::NotSent(one_line(cause)))
    }

    /// Reading or writing failed after bytes may have reached the server.
    pub fn failed(channel: Channel, cause: impl fmt::Display) -> Self {
        Self::new(channel, Signal::Failed(one_line(cause)))
    }

    /// Names secrets that the host gave the server on this channel, such as a header that it added to
    /// the request. The session hides the 32 sets that were named last, so name a channel's with each
    /// of its inputs.
    #[must_use]
    pub fn hiding(self, secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), ..self }
    }
}

/// For other machines that speak HTTP in the same words, such as the one for OAuth.
impl Input {
    /// The channel that it is about.
    pub fn channel(&self) -> Channel {
        self.channel
    }

    /// Those that [`hiding`](Self::hiding) has named.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The status, if this is a [`head`](Self::head).
    pub fn status(&self) -> Option<u16> {
        if let Signal::Head(status, _) = self.signal { Some(status) } else { None }
    }

    /// The values of the headers with this name, if this is a [`head`](Self::head).
    pub fn header<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let headers =
            if let Signal::Head(_, headers) = &self.signal { Some(headers) } else { None };
        headers.into_iter().flat_map(move |headers| headers.all(name))
    }

    /// The bytes, if this is [`data`](Self::data).
    pub fn bytes(&self) -> Option<&Bytes> {
        if let Signal::Data(bytes) = &self.signal { Some(bytes) } else { None }
    }

    /// How the exchange ended, if this says that it did: cleanly, or with this cause.
    pub fn end(&self) -> Option<Result<(), &str>> {
        match &self.signal {
            Signal::Ended => Some(Ok(())),
            Signal::NotSent(cause) | Signal::Failed(cause) => Some(Err(cause)),
            _ => None,
        }
    }
}

fn one_line(text: impl fmt::Display) -> String {
    excerpt(text.to_string().as_bytes())
}
