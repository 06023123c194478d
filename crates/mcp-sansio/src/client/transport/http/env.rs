//! What an exchange may know of the other parts, and how it asks something of them.

use alloc::collections::VecDeque;
use alloc::string::String;

use crate::client::context::Context;
use crate::client::io::Challenge;
use crate::client::outgoing::{LinkId, MessageId};
use crate::protocol::Version;
use crate::wire::Url;

pub(super) struct Env<'a> {
    pub(super) cx: &'a mut Context,
    /// The URL that the user gave.
    pub(super) url: &'a Url,
    /// That of the exchange's link.
    pub(super) route: &'a Route,
    pub(super) credential: CredentialFacts,
    /// One more response that nobody needs may be read to its end.
    pub(super) may_linger: bool,
    /// The limit on calls in flight is reached, so others may be waiting for this one's place.
    pub(super) is_full: bool,
    pub(super) steps: &'a mut VecDeque<Step>,
}

pub(super) enum Step {
    /// The server has taken a request, and so its credential.
    Accepted,
    /// It has refused a new credential as it did the last one.
    RefusedAgain,
    AskForCredential(Challenge),
    /// The credential is good, but not for this request.
    AskForScope(MessageId, Challenge),
    /// The response to `initialize` has named the link's session, or has named none.
    Session(LinkId, Option<String>),
    /// The link's messages go here from now on.
    Endpoint(LinkId, Url),
}

/// Where the messages of one link go, and what they carry.
pub(super) struct Route {
    pub(super) endpoint: Url,
    pub(super) style: Style,
    pub(super) session: Option<String>,
    /// Set by `initialize`, so never in 2026-07-28.
    pub(super) version: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Streamable,
    /// HTTP+SSE, before and after its `endpoint` event.
    AwaitingEndpoint,
    Sse,
}

impl Route {
    pub(super) fn is_stateful(&self) -> bool {
        self.session.is_some() || self.style != Style::Streamable
    }
}

#[derive(Clone, Copy)]
pub(super) struct CredentialFacts {
    /// The host answers `AuthNeeded`.
    pub(super) can_ask: bool,
    /// Counts credentials, to tell a refusal of this one from a late refusal of the last.
    pub(super) generation: u64,
    /// A new credential was refused as the last one was, and nothing has been accepted since.
    pub(super) was_refused_again: bool,
}
