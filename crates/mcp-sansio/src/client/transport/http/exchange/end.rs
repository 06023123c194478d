//! How one HTTP request ended, and what can follow.

use alloc::format;
use alloc::string::String;
use core::time::Duration;

use super::reading::Reading;
use crate::base::{Error, ErrorKind};
use crate::client::context::Context;
use crate::wire::{Flaw, Url};

pub(super) enum End {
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

pub(super) enum Next {
    /// Send another request after this pause.
    Again(Duration),
    /// The response is to come on the stream of HTTP+SSE.
    AwaitStream,
    Over,
}

impl End {
    pub(super) fn too_large(cx: &Context) -> Self {
        Self::Rejected(cx.settings.limits.breach(Flaw::TooLarge))
    }

    /// Says what went wrong, when something was expected of the response and didn't come.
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
            (Self::Read, Some(reading)) if !reading.is_stream() => reading.lack_of_message(),
            (Self::Read, _) => {
                let gist = reading.map(Reading::gist).filter(|gist| !gist.is_empty());
                closed("the connection closed early: the server ended the stream".into())
                    .with_clue(gist.map(|gist| format!("it had: {gist}")))
            }
        }
    }
}
