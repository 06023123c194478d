//! The first step: see whether what is already known will do.

use mcp_sansio::Error;

use super::keep::Keep;
use super::refresh::Refresh;
use super::resource::ResourceSearch;
use super::{Context, Next, Step, choose};
use crate::demand::Demand;
use crate::net::urls;
use crate::{Action, Record};

/// Waits for the store, where another process may have left something newer.
pub(crate) struct Recall;

impl Context {
    pub(crate) fn begin(&mut self, demand: Option<Demand>) -> Result<Next, Error> {
        self.demand = demand;
        let Some(demand) = &self.demand else {
            self.memory.start_afresh();
            // A server on plain http works for as long as it asks for no token.
            return if urls::is_private(&self.server) { self.recall() } else { self.offer() };
        };
        self.memory.forget_old_tries(self.clock.now);
        urls::check(&self.server, &self.server, "the server that asks for a token")?;
        if let (Some(prover), Some(nonce)) = (&mut self.prover, &demand.nonce) {
            prover.server_nonce = Some(nonce.clone());
            if demand.wants_nonce && self.tokens().is_some() {
                return self.offer();
            }
        }
        self.recall()
    }

    fn recall(&mut self) -> Result<Next, Error> {
        if !self.config.logs_in() {
            return decide(self);
        }
        self.outbox.ask(self.deadline(), Action::Load);
        Ok(Next::Wait(Step::Loading(Recall)))
    }
}

impl Recall {
    pub(crate) fn loaded(
        self,
        context: &mut Context,
        record: Option<Record>,
    ) -> Result<Next, Error> {
        context.adopt(record);
        if context.memory.unsaved().is_none() {
            return decide(context);
        }
        Ok(Keep::retry(context, |context, saved| {
            saved.unwrap_or_else(|error| context.report(&error));
            context.outbox.release_all();
            decide(context)
        }))
    }

    /// No credential is handed out in place of one that can't be read, but one in use serves on.
    pub(super) fn failed(self, context: &mut Context, error: Error) -> Result<Next, Error> {
        if context.memory.in_use.is_none() || !context.has_good_token() {
            return Err(error);
        }
        context.fail_renewal(error)
    }
}

fn decide(context: &mut Context) -> Result<Next, Error> {
    if context.has_good_token() {
        return context.offer();
    }
    // A challenge may mean that the server has moved to another issuer, so it is asked each time.
    if context.demand.is_some() || context.memory.owes_login {
        return ResourceSearch::start(context);
    }
    match (context.account(), context.tokens()) {
        (Some(account), _) if !context.config.logs_in() => {
            choose::grant_unattended(context, account.clone())
        }
        // The challenge, when it comes, leads to the metadata that says what may be sent.
        (Some(account), _) if account.may_hold_key(&context.server) => context.offer_for(None),
        (_, Some(tokens)) if tokens.refresh.is_some() => Ok(Refresh::start(context, None)),
        // Only the server knows whether it wants a token, or still takes this one.
        _ => context.offer_for(None),
    }
}
