//! The first step: see whether what is already known will do.

use alloc::boxed::Box;

use mcp_sansio::Error;

use super::context::Context;
use super::grant;
use super::refresh::Refresh;
use super::resource::ResourceSearch;
use super::save::LockToSave;
use super::step::{Answer, Next, Step};
use crate::challenge::BearerChallenge;
use crate::net::urls;
use crate::{LoginPrompt, OAuthAction, Record};

/// Waits for the store, where another process may have left something newer.
struct Load;

pub(crate) fn begin(
    context: &mut Context,
    challenge: Option<BearerChallenge>,
) -> Result<Next, Error> {
    (context.challenge, context.step_limit) = (challenge, context.config.step_timeout);
    context.config.settings.check()?;
    let Some(challenge) = &context.challenge else {
        context.memory.forget_tries();
        // A server on plain http works for as long as it asks for no token.
        return if urls::is_confidential(&context.server) {
            load(context)
        } else {
            context.offer().map(Next::Done)
        };
    };
    context.memory.forget_old_tries(context.clock.now);
    urls::check(&context.server, &context.server, "the server that asks for a token")?;
    if let (Some(prover), Some(nonce)) = (&mut context.prover, &challenge.nonce) {
        prover.server_nonce = Some(nonce.clone());
        if challenge.wants_nonce && context.tokens().is_some() {
            return context.offer().map(Next::Done);
        }
    }
    load(context)
}

fn load(context: &mut Context) -> Result<Next, Error> {
    if !context.config.logs_in() {
        return decide(context);
    }
    context.outbox.ask(context.deadline(), OAuthAction::Load);
    Ok(Next::Wait(Box::new(Load)))
}

impl Load {
    fn loaded(self, context: &mut Context, record: Option<Record>) -> Result<Next, Error> {
        context.memory.adopt(record);
        if context.memory.unsaved().is_none() {
            return decide(context);
        }
        Ok(LockToSave::retry(context, |context, saved| {
            saved.unwrap_or_else(|error| context.report(&error));
            context.outbox.release_all();
            decide(context)
        }))
    }
}

impl Step for Load {
    fn waits_for(&self) -> &'static str {
        "the token store"
    }

    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error> {
        match answer {
            Answer::Loaded(record) => self.loaded(context, record),
            _ => Ok(Next::Wait(self)),
        }
    }

    /// No credential is handed out in place of one that can't be read, but one in use serves on.
    fn failed(self: Box<Self>, context: &mut Context, error: Error) -> Result<Next, Error> {
        if context.memory.in_use.is_none() || !context.has_good_token() {
            return Err(error);
        }
        context.fail_renewal(error).map(Next::Done)
    }
}

fn decide(context: &mut Context) -> Result<Next, Error> {
    if context.has_good_token() {
        return context.offer().map(Next::Done);
    }
    let names_metadata = context.challenge.as_ref().is_some_and(|it| it.metadata_url.is_some());
    let is_mute = context.config.logs_in() && context.config.prompt == LoginPrompt::Never;
    if names_metadata && is_mute && context.tokens().is_none() {
        // Nothing that discovery finds could help.
        return Err(grant::needs_login(context, context.account()));
    }
    // A challenge may mean that the server has moved to another issuer, so it is asked each time.
    if context.challenge.is_some() || context.memory.needs_first_login {
        return ResourceSearch::start(context);
    }
    match (context.account(), context.tokens()) {
        (Some(account), _) if !context.config.logs_in() => {
            grant::start_unattended(context, account.clone())
        }
        (Some(account), _) if account.needs_discovery(&context.server) => {
            context.offer_for(None).map(Next::Done)
        }
        (_, Some(tokens)) if tokens.refresh.is_some() => Ok(Refresh::start(context, None)),
        // Only the server knows whether it wants a token, or still takes this one.
        _ => context.offer_for(None).map(Next::Done),
    }
}
