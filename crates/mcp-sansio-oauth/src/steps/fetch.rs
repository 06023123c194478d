//! Any step that waits for an HTTP reply.

use alloc::boxed::Box;

use mcp_sansio::{Error, Instant};

use super::context::Context;
use super::step::{Answer, Next, Step};
use crate::OAuthAction;
use crate::net::{Exchange, Progress, Reply};

pub(super) struct Fetch<P> {
    exchange: Exchange,
    purpose: P,
}

/// What a reply is wanted for.
pub(super) trait Purpose: Sized + Send + Sync + 'static {
    fn replied(
        self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error>;

    /// No whole reply has come.
    fn failed(self, context: &mut Context, _: &Exchange, error: Error) -> Result<Next, Error> {
        context.fail_renewal(error).map(Next::Done)
    }

    /// As for [`Step::must_finish`].
    fn must_finish(&self) -> bool {
        false
    }
}

impl<P: Purpose> Fetch<P> {
    pub(super) fn start(
        context: &mut Context,
        exchange: Exchange,
        purpose: P,
    ) -> Result<Next, Error> {
        let deadline = context.deadline();
        Box::new(Self { exchange, purpose }).send(context, deadline)
    }

    fn send(mut self: Box<Self>, context: &mut Context, deadline: Instant) -> Result<Next, Error> {
        let mut request =
            match self.exchange.request(context.clock.now, &context.server, &context.gateway) {
                Ok(request) => request,
                Err(error) => return self.failed(context, error),
            };
        if let Some(prover) = context.prover.as_ref().filter(|_| self.exchange.needs_proof) {
            prover.prove(&mut request, None, context.entropy.draw(), context.clock.unix_time())?;
        }
        context.outbox.ask(deadline, |channel| OAuthAction::Http(channel, request));
        Ok(Next::Wait(self))
    }
}

impl<P: Purpose> Step for Fetch<P> {
    fn waits_for(&self) -> &'static str {
        "a reply"
    }

    fn answered(
        mut self: Box<Self>,
        context: &mut Context,
        answer: Answer<'_>,
    ) -> Result<Next, Error> {
        let Answer::Http(input) = answer else { return Ok(Next::Wait(self)) };
        let limit = context.config.max_reply_bytes;
        match self.exchange.handle_input(
            context.clock.now,
            input,
            &context.server,
            &mut context.gateway,
            limit,
        ) {
            Ok(Progress::Pending) => Ok(Next::Wait(self)),
            Ok(Progress::Redirected) => {
                let deadline = context.outbox.deadline().unwrap_or_default();
                self.send(context, deadline)
            }
            Ok(Progress::Done(reply)) => self.purpose.replied(context, &self.exchange, &reply),
            Err(error) => self.failed(context, error),
        }
    }

    fn failed(self: Box<Self>, context: &mut Context, error: Error) -> Result<Next, Error> {
        self.purpose.failed(context, &self.exchange, error)
    }

    fn must_finish(&self) -> bool {
        self.purpose.must_finish()
    }

    fn exchange(&self) -> Option<&Exchange> {
        Some(&self.exchange)
    }
}
