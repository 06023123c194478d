//! Carrying messages: stdio, Streamable HTTP and HTTP+SSE behind one set of verbs.
//!
//! The session hands down messages under tickets and reads back [`Report`]s. A message stays here
//! until `poll_action` hands its bytes out, so one that is withdrawn before then is provably unsent.

mod carrier;
mod context;
mod http;
mod pipe;
mod report;

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use carrier::Carrier;
pub(crate) use carrier::MakeHttp;
use context::Context;
pub(crate) use report::{Cause, Fault, Listening, Report};

use crate::budget::Jitter;
use crate::config::Target;
use crate::io::Headers;
use crate::{Action, Channel, Config, Credential, Error, Input, Instant, Secrets, Version};

/// Names one outgoing message. For a request it is the wire id too. Never reused.
pub(crate) type Ticket = u64;

/// Counts connections: a launch of the process, an HTTP session, or an HTTP+SSE stream.
pub(crate) type Link = u64;

#[derive(Debug)]
pub(crate) struct Outgoing {
    pub(crate) ticket: Ticket,
    pub(crate) link: Link,
    pub(crate) kind: Kind,
    pub(crate) body: Vec<u8>,
    /// The headers of 2026-07-28 that mirror the body. Pipes have no use for them.
    pub(crate) headers: Headers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `server/discover` in a handshake.
    Probe,
    /// `initialize`, whose reply names the HTTP session.
    Initialize,
    Request,
    /// The request that checks on a session. It has no effect, so any redirect can be followed.
    Check,
    /// A notification that someone waits to see delivered.
    Notice,
    /// A response to the server, which waits for it. Passing trouble is tried again.
    Reply,
    /// A message that nobody waits for. The transport gives up on it by itself.
    Errand,
}

/// How to leave a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parting {
    /// Let the server finish, and tell it.
    Polite,
    /// It failed: tell the server, but don't wait for it.
    Abrupt,
    /// The server has forgotten it already.
    Gone,
}

#[derive(Debug)]
pub(crate) struct Transport {
    cx: Context,
    carrier: Box<dyn Carrier>,
    is_http: bool,
}

impl Transport {
    pub(crate) fn new(config: &Config) -> Self {
        let is_http = matches!(config.target, Target::Http(..));
        Self { cx: Context::new(config), carrier: carrier::new(config), is_http }
    }

    /// Sets the time for all that follows.
    pub(crate) fn advance(&mut self, now: Instant) {
        self.cx.now = now;
    }

    /// The current link, or the last one.
    pub(crate) fn link(&self) -> Link {
        self.cx.link
    }

    pub(crate) fn jitter(&mut self) -> &mut Jitter {
        &mut self.cx.jitter
    }

    /// Begins a new link, the last one having been left. `Opened` or `Lost` follows.
    pub(crate) fn open(&mut self, over_sse: bool) {
        self.cx.link += 1;
        self.carrier.open(&mut self.cx, over_sse);
    }

    /// Leaves the current link. Over HTTP, requests under way on it run on.
    pub(crate) fn leave(&mut self, parting: Parting) {
        self.carrier.leave(&mut self.cx, parting);
    }

    /// Gives whatever is still under way on any link no more than the shutdown grace.
    pub(crate) fn hurry(&mut self) {
        self.carrier.hurry(&mut self.cx);
    }

    /// The end of what the process has written to stderr, if anything.
    pub(crate) fn stderr(&self) -> Option<String> {
        self.carrier.stderr()
    }

    /// Notes the revision that `initialize` settled on.
    pub(crate) fn agree(&mut self, version: Version) {
        self.carrier.agree(self.cx.link, version);
    }

    /// Starts listening for messages outside any request, and reports how that goes.
    pub(crate) fn listen(&mut self) {
        self.carrier.listen(&mut self.cx);
    }

    pub(crate) fn send(&mut self, message: Outgoing) {
        self.carrier.send(&mut self.cx, message);
    }

    /// Forgets a request that has its response.
    pub(crate) fn finish(&mut self, ticket: Ticket) {
        self.carrier.finish(&mut self.cx, ticket);
    }

    /// Stops work on a message. Says whether it is certain not to have run.
    pub(crate) fn withdraw(&mut self, ticket: Ticket) -> bool {
        self.carrier.withdraw(&mut self.cx, ticket)
    }

    /// Ends the wait that [`Report::AuthNeeded`] began.
    pub(crate) fn authorize(&mut self, answer: Result<Credential, Error>) {
        self.carrier.authorize(&mut self.cx, answer);
    }

    pub(crate) fn forget_credential(&mut self) {
        self.carrier.forget_credential(&mut self.cx);
    }

    pub(crate) fn handle_input(&mut self, input: Input) {
        self.carrier.handle_input(&mut self.cx, input);
    }

    /// Acts on deadlines that have come, and on links that nothing uses any more.
    pub(crate) fn handle_timeout(&mut self) {
        self.carrier.handle_timeout(&mut self.cx);
    }

    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        self.carrier.poll_timeout()
    }

    pub(crate) fn poll_action(&mut self) -> Option<Action> {
        self.cx.actions.pop_front().or_else(|| self.carrier.poll_action(&mut self.cx))
    }

    pub(crate) fn has_action(&self) -> bool {
        !self.cx.actions.is_empty() || self.carrier.has_action()
    }

    pub(crate) fn peek_write(&self) -> Option<(Channel, &[u8])> {
        self.carrier.peek_write().filter(|_| self.cx.actions.is_empty())
    }

    pub(crate) fn poll_report(&mut self) -> Option<Report> {
        self.cx.reports.pop_front()
    }

    pub(crate) fn has_report(&self) -> bool {
        !self.cx.reports.is_empty()
    }

    /// Whether every channel has been released.
    pub(crate) fn is_quiet(&self) -> bool {
        self.carrier.is_quiet()
    }

    pub(crate) fn is_http(&self) -> bool {
        self.is_http
    }

    /// Whether all of a link's responses come on one stream, where only their ids tell them apart.
    pub(crate) fn is_one_stream(&self, link: Link) -> bool {
        self.carrier.is_one_stream(link)
    }

    /// Whether the server can be keeping state for the current link.
    pub(crate) fn is_stateful(&self) -> bool {
        self.carrier.is_stateful(self.cx.link)
    }

    /// Whether there is a new credential, cookie or session id since this was last asked.
    pub(crate) fn take_secrets_changed(&mut self) -> bool {
        core::mem::take(&mut self.cx.secrets_changed)
    }

    /// Adds the credentials, cookies and session ids that a server may echo.
    pub(crate) fn add_secrets(&self, secrets: Secrets) -> Secrets {
        self.carrier.add_secrets(secrets)
    }
}
