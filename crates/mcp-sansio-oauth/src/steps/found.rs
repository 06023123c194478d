//! What follows discovery: a refresh or a new grant, with a client that belongs to that provider.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use mcp_sansio::{Error, Remedy};

use super::context::Context;
use super::discovery::{Audience, Discovery, Provider};
use super::grant;
use super::provider::ProviderSearch;
use super::refresh::Refresh;
use super::step::Next;
use crate::net::Document;
use crate::net::urls::origin;
use crate::record::Account;
use crate::text::{quote, unauthorized};

/// Looks up the provider that issues tokens for `audience`, and goes on to get them.
pub(super) fn find_provider(
    context: &mut Context,
    issuer: Option<String>,
    audience: Audience,
    earlier_trouble: Option<Error>,
) -> Result<Next, Error> {
    ProviderSearch::start(context, issuer.clone(), earlier_trouble, |context, provider| {
        let provider = match (provider, issuer) {
            (Some(provider), _) => provider,
            (None, Some(issuer)) => {
                let message =
                    format!("the authorization server {} has no metadata", quote(&issuer));
                return Err(unauthorized(message));
            }
            // So far nothing says that this server uses OAuth at all.
            _ if context.challenge.is_none() => return context.offer().map(Next::Done),
            _ => defaults(context),
        };
        let token_endpoint = provider.endpoint(context, "token_endpoint")?;
        refresh_or_grant(context, Box::new(Discovery { provider, token_endpoint, audience }))
    })
}

/// The endpoints of the 2025-03-26 revision, for a server that publishes nothing.
fn defaults(context: &Context) -> Provider {
    let issuer = origin(&context.server);
    let metadata = Document::from_iter([
        ("authorization_endpoint", format!("{issuer}/authorize")),
        ("token_endpoint", format!("{issuer}/token")),
        ("registration_endpoint", format!("{issuer}/register")),
        ("code_challenge_methods_supported", "S256".into()),
    ]);
    Provider { settings: context.settings(&issuer), issuer, metadata, guessed: true }
}

/// A refresh costs the least, so it is tried first where it can help.
fn refresh_or_grant(context: &mut Context, discovery: Box<Discovery>) -> Result<Next, Error> {
    check_binding(context, &discovery.provider)?;
    let can_refresh = context.config.logs_in()
        && discovery.known_account(context).is_some()
        && context.tokens().is_some_and(|tokens| tokens.refresh.is_some());
    if can_refresh && !context.wants_more_scope() && !context.memory.tried.refresh {
        return Ok(Refresh::start(context, Some(discovery)));
    }
    grant::start(context, discovery)
}

/// A configured client is for one issuer only (MCP, "Authorization Server Binding"). A guess
/// at the issuer may stem from passing trouble, so it binds the client only once it brings tokens.
fn check_binding(context: &Context, provider: &Provider) -> Result<(), Error> {
    let Some(id) = &context.config.client_id else { return Ok(()) };
    let stored = context.account().and_then(Account::known_issuer);
    let named = provider.issuer.as_str();
    if let Some(issuer) = stored.or((!provider.guessed).then_some(named)) {
        context.config.bind_secret(issuer);
    }
    match stored.or(context.config.secret_issuer()).filter(|own| *own != named) {
        None => Ok(()),
        Some(own) => {
            let (own, shown) = (quote(own), quote(named));
            let message = format!(
                "the client {id} belongs to the issuer {own}, but the server names {shown}"
            );
            let remedy =
                Remedy::new("if the client is registered there too", "OAuthConfig::issuer");
            Err(unauthorized(message).with_remedy(remedy.with_value(named)))
        }
    }
}
