//! Refreshing tokens (RFC 6749, section 6). Refresh tokens rotate (RFC 9700, section 4.14.2), so
//! the store stays locked from the moment that one is read until its successor is saved.

use alloc::boxed::Box;
use core::mem;

use mcp_sansio::Error;

use super::context::Context;
use super::discovery::Discovery;
use super::memory::Standing;
use super::rejection::Rejection;
use super::save::Save;
use super::step::{Answer, Next, Step};
use super::token_request::Grant;
use super::{grant, token};
use crate::record::Account;
use crate::text::Secret;
use crate::{LoginPrompt, Record};

pub(super) struct Refresh {
    /// What discovery found, if a challenge led here. Without one, a login can't follow.
    discovery: Option<Box<Discovery>>,
    /// The refresh token that the provider has just refused.
    refused: Option<Secret>,
}

impl Refresh {
    pub(super) fn start(context: &mut Context, discovery: Option<Box<Discovery>>) -> Next {
        Self { discovery, refused: None }.lock(context)
    }

    fn lock(self, context: &mut Context) -> Next {
        context.outbox.lock(context.lock_deadline());
        Next::Wait(Box::new(self))
    }

    fn locked(self, context: &mut Context, record: Option<Record>) -> Result<Next, Error> {
        context.memory.adopt(record);
        if context.has_good_token() {
            // Whoever had the lock has done the work.
            return context.offer().map(Next::Done);
        }
        let account = match &self.discovery {
            Some(discovery) => discovery.known_account(context),
            None => context.account(),
        };
        let token = context.tokens().and_then(|tokens| tokens.refresh.clone());
        let (Some(account), Some(token)) = (account.cloned(), token) else {
            return self.give_up(context);
        };
        if self.refused.as_ref() == Some(&token) {
            let account = Account { tokens: None, ..account };
            return Ok(Save::start(context, account, |context, saved| {
                saved.and_then(|()| self.give_up(context))
            }));
        }
        let is_unclear = self.discovery.is_none() && account.needs_discovery(&context.server);
        if is_unclear || !account.client.can_authenticate(&context.config) {
            return self.give_up(context);
        }
        if context.memory.unsaved().is_some() {
            return self.send(context, account, token);
        }
        // Imported tokens are bound to their issuer before it sees them. A guess has to bring tokens first.
        let account = match self.discovery.as_ref().filter(|it| !it.provider.guessed) {
            Some(discovery) => discovery.complete(context, account),
            None => account,
        };
        // The stored token is spent only once the store has shown that it can take a successor.
        Ok(Save::start(context, account.clone(), |context, saved| match saved {
            Ok(()) => self.send(context, account, token),
            Err(error) => context.fail_renewal(error).map(Next::Done),
        }))
    }

    fn send(
        self,
        context: &mut Context,
        mut account: Account,
        token: Secret,
    ) -> Result<Next, Error> {
        if let Some(discovery) = &self.discovery {
            account = discovery.complete(context, account);
            account.token_endpoint = discovery.token_endpoint.as_str().into();
            if account.may_hold_key(&context.server) {
                // Without one, a refresh is for what was first granted (RFC 8707, section 2.2).
                account.resource.take_if(|own| Some(&*own) != discovery.resource().as_ref());
                account.resource_is_checked = true;
            }
        }
        // Only what was granted may be asked for (RFC 6749, section 6).
        let scope = account.tokens.as_ref().and_then(|tokens| tokens.scopes.parameter());
        let grant = Grant::Refresh { token: token.clone(), scope };
        token::ask(context, account, grant, |context, (rejection, error)| {
            self.rejected(context, token, rejection, error)
        })
    }

    fn rejected(
        self,
        context: &mut Context,
        token: Secret,
        rejection: Rejection,
        error: Error,
    ) -> Result<Next, Error> {
        let may_log_in = self.discovery.is_some() && context.config.prompt != LoginPrompt::Never;
        let logs_in = match rejection {
            Rejection::Passing => false,
            Rejection::Unknown => {
                may_log_in && mem::replace(&mut context.memory.refresh_just_failed, true)
            }
            Rejection::Lasting | Rejection::Client => may_log_in,
            Rejection::Grant => {
                context.report(&error);
                context.memory.standing = Standing::Accepted(context.clock.now);
                // The store is read again, in case its lock did not keep a winner out.
                return Ok(Self { refused: Some(token), ..self }.lock(context));
            }
        };
        if !logs_in {
            let may_help = rejection != Rejection::Passing && error.remedy().is_none();
            let login = (may_help && context.config.prompt == LoginPrompt::Never)
                .then(|| context.login_remedy(context.account()));
            let error = login.into_iter().fold(error, Error::with_remedy);
            return context.fail_renewal(error).map(Next::Done);
        }
        context.report(&error);
        let is_refused = rejection == Rejection::Client;
        context.memory.standing = if is_refused { Standing::Refused } else { Standing::Unknown };
        self.give_up(context)
    }

    fn give_up(self, context: &mut Context) -> Result<Next, Error> {
        context.outbox.release_all();
        match self.discovery {
            Some(discovery) => grant::start(context, discovery),
            None => context.offer_for(None).map(Next::Done),
        }
    }
}

impl Step for Refresh {
    fn waits_for(&self) -> &'static str {
        "the token store's lock"
    }

    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error> {
        match answer {
            Answer::Loaded(record) => self.locked(context, record),
            _ => Ok(Next::Wait(self)),
        }
    }
}
