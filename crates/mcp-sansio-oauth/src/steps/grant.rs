//! Getting tokens anew: by which grant, and when to stop trying.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use mcp_sansio::{Error, ErrorKind, Remedy};

use super::assertion::AwaitAssertion;
use super::client::{Listen, configured_client};
use super::context::Context;
use super::discovery::Discovery;
use super::step::Next;
use super::token;
use super::token_request::Grant;
use crate::config::Flow;
use crate::record::Account;
use crate::text::{quote, quote_without, unauthorized};
use crate::{LoginPrompt, remedy};

/// The most grants in a row for a server that keeps naming further scopes.
const MAX_GRANTS: usize = 3;
/// Scopes pile up from one login to the next, and all of them go into the login page's address.
const MAX_SCOPE_BYTES: usize = 32 << 10;

/// Asks for new tokens, unless that has just been seen not to help.
pub(super) fn start(context: &mut Context, discovery: Box<Discovery>) -> Result<Next, Error> {
    if discovery.scopes(context).parameter().is_some_and(|scopes| scopes.len() > MAX_SCOPE_BYTES) {
        let limit = MAX_SCOPE_BYTES >> 10;
        let message = format!("the scopes to ask for are longer than {limit} KiB");
        let remedy = Remedy::new("to choose those that are needed", remedy::SCOPES);
        return Err(Error::new(ErrorKind::Limit, message).with_remedy(remedy));
    }
    let account = discovery.known_account(context);
    if let Some(account) = account {
        check_worth_trying(context, &discovery, account)?;
    }
    if !context.config.logs_in() {
        let client = configured_client(context, &discovery)?.ok_or_else(|| {
            Error::new(ErrorKind::InvalidInput, "OAuth without a login needs a client's id")
                .with_remedy(remedy::client_id())
        })?;
        return start_unattended(context, discovery.new_account(context, client));
    }
    if context.config.prompt != LoginPrompt::Never {
        Listen::start(context, discovery)
    } else if discovery.provider.guessed && account.is_none() {
        let error = refusal(context, "wants credentials, but has no OAuth metadata");
        Err(error.with_remedy(remedy::key()))
    } else {
        Err(needs_login(context, account))
    }
}

/// The error of a client that may not ask a person.
pub(super) fn needs_login(context: &Context, account: Option<&Account>) -> Error {
    let demanded = context.challenge.as_ref().filter(|challenge| challenge.more_scope);
    let tokens = account.and_then(|account| account.tokens.as_ref());
    let why = match demanded.map(|challenge| challenge.scopes.parameter()) {
        Some(Some(scopes)) => format!(" for the scopes {}", quote(&scopes)),
        Some(None) => " for more scope".into(),
        None if tokens.is_some_and(|tokens| tokens.refresh.is_none()) => {
            " again, since the last one brought no refresh token".into()
        }
        None => String::new(),
    };
    refusal(context, &format!("needs a login{why}")).with_remedy(context.login_remedy(account))
}

/// Gets tokens in one of the flows that need no person.
pub(super) fn start_unattended(context: &mut Context, account: Account) -> Result<Next, Error> {
    match context.config.flow {
        Flow::ClientCredentials => token::request(context, account, Grant::ClientCredentials),
        _ => Ok(AwaitAssertion::start(context, account)),
    }
}

fn check_worth_trying(
    context: &Context,
    discovery: &Discovery,
    account: &Account,
) -> Result<(), Error> {
    let grants = context.memory.tried.grants;
    if !context.wants_more_scope() {
        if grants == 0 {
            return Ok(());
        }
        let error = refusal(context, "refuses the token that was just issued for it");
        return Err(remedy::audience(account).into_iter().fold(error, Error::with_remedy));
    }
    let demanded = context.challenge.as_ref().map(|challenge| &challenge.scopes);
    let needed = demanded.filter(|scopes| !scopes.is_empty()).cloned();
    let needed = needed.unwrap_or_else(|| discovery.scopes(context));
    let granted = context.tokens().is_some_and(|tokens| tokens.scopes.covers(&needed));
    let just_asked = grants > 0 && account.scopes.covers(&needed);
    let names = quote(&needed.parameter().unwrap_or_else(|| "none named".into()));
    if granted {
        Err(refusal(context, &format!("wants more scope, but names only what it has: {names}")))
    } else if just_asked {
        Err(refusal(context, &format!("wants scopes that were not granted: {names}")))
    } else if grants >= MAX_GRANTS {
        Err(refusal(context, &format!("still wants more scope after {grants} tries: {names}")))
    } else {
        Ok(())
    }
}

/// An error about the server, with its own words if it had any.
fn refusal(context: &Context, what_it_did: &str) -> Error {
    let words = context.challenge.as_ref().and_then(|challenge| challenge.description.as_ref());
    let words: Option<String> =
        words.map(|words| format!(" ({})", quote_without(words, context.memory.in_use.as_slice())));
    unauthorized(format!("the server {what_it_did}{}", words.unwrap_or_default()))
}
