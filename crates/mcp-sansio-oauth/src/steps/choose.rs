//! With the provider known: which cure to try, for which scopes, and when to stop trying.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use mcp_sansio::{Error, ErrorKind, Url};

use super::assertion::Assert;
use super::provider::Provider;
use super::refresh::Refresh;
use super::register::{self, Listen};
use super::resource::Audience;
use super::token::{Grant, TokenRequest};
use super::{Context, Next};
use crate::Prompt;
use crate::config::Flow;
use crate::record::{Account, Client};
use crate::scopes::Scopes;
use crate::text::{quote, quote_without, unauthorized};

/// The most grants in a row for a server that keeps naming further scopes.
const MAX_GRANTS: usize = 3;
/// Scopes pile up from one login to the next, and all of them go into the login page's address.
const MAX_SCOPE_BYTES: usize = 32 << 10;
const OFFLINE_ACCESS: &str = "offline_access";

/// All that discovery found.
pub(super) struct Plan {
    pub(super) provider: Provider,
    pub(super) token_endpoint: Url,
    pub(super) audience: Audience,
}

impl Plan {
    /// The account that is held with this provider. One with any other is never shown to it.
    pub(super) fn known_account<'a>(&self, context: &'a Context) -> Option<&'a Account> {
        context.account().filter(|account| account.issuer == self.provider.issuer)
    }

    /// An account for `client`, which has no tokens yet.
    pub(super) fn new_account(&self, context: &Context, client: Client) -> Account {
        Account {
            issuer: self.provider.issuer.clone(),
            issuer_is_configured: context.trusts(&self.provider.issuer),
            token_endpoint: self.token_endpoint.as_str().into(),
            resource: self.audience.resource.clone(),
            resource_is_checked: true,
            scopes: self.scopes(context),
            client,
            tokens: None,
        }
    }

    pub(super) fn scopes(&self, context: &Context) -> Scopes {
        let mut scopes = context.demand.as_ref().map(|d| d.scopes.clone()).unwrap_or_default();
        match &context.config.scopes {
            Some(configured) => scopes.add(configured),
            None if scopes.is_empty() => scopes.add(&self.audience.listed_scopes),
            None => {}
        }
        // Scopes that other calls needed must not be lost, unless the user is starting over.
        let starts_over = context.memory.owes_login && context.config.scopes.is_some();
        if let Some(account) = self.known_account(context).filter(|_| !starts_over) {
            scopes.add(&account.scopes);
        }
        // Alone, it would take the place of the provider's default scopes.
        let offline = self.provider.metadata.list("scopes_supported").collect::<Scopes>();
        if context.config.logs_in() && !scopes.is_empty() && offline.has(OFFLINE_ACCESS) {
            scopes.add(&Scopes::from_iter([OFFLINE_ACCESS]));
        }
        scopes
    }
}

pub(super) fn cure(context: &mut Context, plan: Box<Plan>) -> Result<Next, Error> {
    if let (Some(id), Some(account)) = (&context.config.client_id, context.account())
        && account.issuer != plan.provider.issuer
    {
        return Err(unauthorized(format!(
            "the client {id} belongs to the issuer {}, but the server now names {}; if it is \
             registered there too, configure that issuer",
            quote(&account.issuer),
            quote(&plan.provider.issuer),
        )));
    }
    let can_refresh = context.config.logs_in()
        && plan.known_account(context).is_some()
        && context.tokens().is_some_and(|tokens| tokens.refresh.is_some());
    if can_refresh && !context.wants_more_scope() && !context.memory.tried.refresh {
        return Ok(Refresh::start(context, Some(plan)));
    }
    grant(context, plan)
}

/// Gets tokens anew, unless that has just been seen not to help.
pub(super) fn grant(context: &mut Context, plan: Box<Plan>) -> Result<Next, Error> {
    if plan.scopes(context).parameter().is_some_and(|scopes| scopes.len() > MAX_SCOPE_BYTES) {
        let message = format!(
            "the scopes to ask for are longer than {} KiB; configure those that are needed",
            MAX_SCOPE_BYTES >> 10
        );
        return Err(Error::new(ErrorKind::Limit, message));
    }
    if plan.known_account(context).is_some() {
        check_worth_trying(context, &plan)?;
    }
    if !context.config.logs_in() {
        let client = register::configured_client(context, &plan.provider)?.ok_or_else(|| {
            Error::new(ErrorKind::InvalidInput, "OAuth without a login needs a client_id")
        })?;
        return grant_unattended(context, plan.new_account(context, client));
    }
    if context.config.prompt == Prompt::Never {
        let scopes = plan.scopes(context).parameter().filter(|_| context.wants_more_scope());
        let purpose = scopes.map(|scopes| format!(" for the scopes {}", quote(&scopes)));
        return Err(refusal(context, &format!("needs a login{}", purpose.unwrap_or_default())));
    }
    Listen::start(context, plan)
}

/// Gets tokens in one of the flows that need no person.
pub(super) fn grant_unattended(context: &mut Context, account: Account) -> Result<Next, Error> {
    match context.config.flow {
        Flow::ClientCredentials => TokenRequest::start(context, account, Grant::ClientCredentials),
        _ => Ok(Assert::start(context, account)),
    }
}

fn check_worth_trying(context: &Context, plan: &Plan) -> Result<(), Error> {
    let grants = context.memory.tried.grants;
    if !context.wants_more_scope() {
        let futile = || refusal(context, "refuses the token that was just issued for it");
        return if grants == 0 { Ok(()) } else { Err(futile()) };
    }
    let demanded = context.demand.as_ref().map(|demand| &demand.scopes);
    let needed = demanded.filter(|scopes| !scopes.is_empty()).cloned();
    let needed = needed.unwrap_or_else(|| plan.scopes(context));
    let granted = context.tokens().is_some_and(|tokens| tokens.scopes.covers(&needed));
    let just_asked = grants > 0 && context.account().is_some_and(|a| a.scopes.covers(&needed));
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
fn refusal(context: &Context, deed: &str) -> Error {
    let words = context.demand.as_ref().and_then(|demand| demand.description.as_ref());
    let words: Option<String> =
        words.map(|words| format!(" ({})", quote_without(words, context.memory.in_use.as_slice())));
    unauthorized(format!("the server {deed}{}", words.unwrap_or_default()))
}
