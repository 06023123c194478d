//! Where a session gets credentials.

use std::sync::Arc;
use std::task::Context;

use mcp_sansio::{Challenge, Error, ErrorKind, HttpRequest, Input, Instant, QuestionId};

use crate::shared::Shared;

/// Makes the source for one connection. What must outlive that stays in the closure.
pub(crate) type MakeSource = Box<dyn Fn(&Arc<Shared>) -> Box<dyn Source> + Send + Sync>;

/// Answers the session's requests for credentials. It runs in turns, so it never blocks.
pub(crate) trait Source: Send {
    /// Sets about finding a credential, and gives it to the session when it has one.
    fn request(&mut self, question: QuestionId, challenge: Option<Challenge>);

    fn withdraw(&mut self, _question: QuestionId) {}

    /// Does what can be done now, and acts on its deadlines if it may `judge` them. `inputs` are
    /// those that the session is about to get.
    fn poll(&mut self, _cx: &mut Context<'_>, _now: Instant, _inputs: &[Input], _judge: bool) {}

    /// Adds to a request of the session's whatever its credential needs beside it.
    fn prove(&mut self, _request: &mut HttpRequest) -> Result<(), Error> {
        Ok(())
    }

    /// When to `poll` even if not woken.
    fn poll_timeout(&self) -> Option<Instant> {
        None
    }

    /// Whether it has work that no call waits for, but that a `close` must wait for. Such work has
    /// deadlines of its own.
    fn is_busy(&self) -> bool {
        false
    }
}

pub(crate) fn source(shared: &Arc<Shared>, make: Option<&MakeSource>) -> Box<dyn Source> {
    match make {
        Some(make) => make(shared),
        None => Box::new(Nothing(Arc::clone(shared))),
    }
}

/// For a client that has no source, in case its session was configured to ask all the same.
struct Nothing(Arc<Shared>);

impl Source for Nothing {
    fn request(&mut self, question: QuestionId, _: Option<Challenge>) {
        let message = "the server wants credentials, and the client has none";
        let refusal = Err(Error::new(ErrorKind::Unauthorized, message));
        self.0.update(|hub, now| hub.session.authorize(now, question, refusal));
    }
}
