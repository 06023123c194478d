//! Any step that waits for an HTTP reply.

use alloc::boxed::Box;

use mcp_sansio::{Error, Input, Instant};

use super::provider::ProviderSearch;
use super::register::Registration;
use super::resource::ResourceSearch;
use super::token::TokenRequest;
use super::{Context, Next, Step};
use crate::Action;
use crate::net::{Exchange, Progress};

pub(crate) struct Fetch {
    pub(crate) exchange: Exchange,
    purpose: Purpose,
}

pub(super) enum Purpose {
    Resource(ResourceSearch),
    Provider(ProviderSearch),
    Registration(Registration),
    Token(Box<TokenRequest>),
}

impl Fetch {
    pub(super) fn start(
        context: &mut Context,
        exchange: Exchange,
        purpose: Purpose,
    ) -> Result<Next, Error> {
        let deadline = context.deadline();
        Box::new(Self { exchange, purpose }).send(context, deadline)
    }

    fn send(self: Box<Self>, context: &mut Context, deadline: Instant) -> Result<Next, Error> {
        let mut request = match self.exchange.request(&context.server, &context.cookies) {
            Ok(request) => request,
            Err(error) => return context.fail_renewal(error),
        };
        if let Some(prover) = context.prover.as_ref().filter(|_| self.exchange.proved) {
            prover.prove(&mut request, None, context.entropy.draw(), context.clock.unix_time())?;
        }
        context.outbox.ask(deadline, |channel| Action::Http(channel, request));
        Ok(Next::Wait(Step::Fetching(self)))
    }

    pub(crate) fn handle_input(
        mut self: Box<Self>,
        context: &mut Context,
        input: &Input,
    ) -> Result<Next, Error> {
        let limit = context.config.max_reply_bytes;
        match self.exchange.handle_input(input, &context.server, &mut context.cookies, limit) {
            Ok(Progress::Pending) => Ok(Next::Wait(Step::Fetching(self))),
            Ok(Progress::Redirected) => {
                let deadline = context.outbox.deadline().unwrap_or_default();
                self.send(context, deadline)
            }
            Ok(Progress::Done(reply)) => match self.purpose {
                Purpose::Resource(search) => search.replied(context, &self.exchange, &reply),
                Purpose::Provider(search) => search.replied(context, &self.exchange, &reply),
                Purpose::Registration(step) => step.replied(context, &self.exchange, &reply),
                Purpose::Token(request) => request.replied(context, &self.exchange, &reply),
            },
            Err(error) => context.fail_renewal(error),
        }
    }

    pub(super) fn must_finish(&self) -> bool {
        matches!(&self.purpose, Purpose::Token(request) if request.must_finish())
    }
}
