//! What an endpoint and its embedder say of pipes and HTTP, beside [`Input`](crate::Input).

use alloc::string::String;
use core::fmt;

use bytes::Bytes;

use super::auth::Principal;
use crate::io::Channel;
use crate::wire::Headers;

/// I/O to perform. Every channel ends with exactly one `End` or `Abort`, and later input for it is
/// ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndpointAction {
    /// Begin the HTTP response. It can come before the request's body has ended.
    Head(Channel, ResponseHead),
    /// Write all the bytes, and answer with `written` or `failed`. No other write comes until then.
    Write(Channel, Bytes),
    /// Write these last bytes, and end the response or close the pipe's output. It needs no answer.
    /// A small response is only a `Head` and this. On a pipe the bytes are always empty.
    End(Channel, Bytes),
    /// Drop the connection or the pipe now, with any write that is under way.
    Abort(Channel),
}

/// An HTTP request, up to its body. `Debug` shows no value of a header.
#[derive(Clone)]
pub struct RequestHead {
    pub(super) verb: Verb,
    pub(super) path: String,
    pub(super) default_path: Option<&'static str>,
    pub(super) headers: Headers,
    pub(super) principal: Option<Principal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Post,
    Get,
    Delete,
    Options,
    Other,
}

impl RequestHead {
    /// One with this method, path and headers. A query is ignored.
    pub fn new<N: AsRef<[u8]>, V: AsRef<[u8]>>(
        method: &str,
        path: &str,
        headers: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        let verb = match method {
            "POST" => Verb::Post,
            "GET" => Verb::Get,
            "DELETE" => Verb::Delete,
            "OPTIONS" => Verb::Options,
            _ => Verb::Other,
        };
        let path = path.split('?').next().unwrap_or_default().into();
        Self {
            verb,
            path,
            default_path: None,
            headers: Headers::received(headers),
            principal: None,
        }
    }

    /// Says that no router has chosen it, so that an endpoint with no [path](super::EndpointConfig::path)
    /// serves only this one.
    #[must_use]
    pub fn with_default_path(self, path: &'static str) -> Self {
        Self { default_path: Some(path.trim_matches('/')), ..self }
    }

    /// Says who sent it, where a layer in front has found that out. No token is then asked for.
    #[must_use]
    pub fn with_principal(self, principal: Principal) -> Self {
        Self { principal: Some(principal), ..self }
    }
}

impl fmt::Debug for RequestHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}", self.verb, self.headers)
    }
}

/// An HTTP response, up to its body. `Debug` shows no value of a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResponseHead {
    pub(super) status: u16,
    pub(super) headers: Headers,
}

impl ResponseHead {
    pub(super) fn new(status: u16) -> Self {
        Self { status, headers: Headers::default() }
    }

    pub(super) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push(name, value);
        self
    }

    /// The status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Names and values, all safe to write to the wire as they are.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter()
    }
}
