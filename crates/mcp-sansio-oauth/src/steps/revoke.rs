//! Telling the provider that tokens are no longer needed (RFC 7009).

use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use mcp_sansio::{Credential, Error, ErrorKind, Url};

use super::context::Context;
use super::fetch::{Fetch, Purpose};
use super::provider::ProviderSearch;
use super::step::Next;
use super::token_request::Draft;
use crate::net::{Document, Exchange, Reply};
use crate::record::Account;
use crate::remedy::Complaint;
use crate::text::{Secret, unauthorized};

/// The longest wait for each reply. The tokens are forgotten already, and a person is waiting.
const PATIENCE: Duration = Duration::from_secs(5);

struct Revocation {
    account: Account,
    endpoint: Url,
    /// Each token with its type, the next one last.
    tokens: Vec<(&'static str, Secret)>,
    secrets: Vec<Secret>,
    first_refusal: Option<Error>,
}

pub(crate) fn revoke(context: &mut Context, mut account: Account) -> Result<Next, Error> {
    let Some(held) = account.tokens.take() else { return Ok(Next::Done(Credential::default())) };
    (context.challenge, context.step_limit) = (None, context.config.step_timeout.min(PATIENCE));
    if account.known_issuer().is_none() {
        let unknown = || unauthorized("they were imported with no issuer, and never refreshed");
        account.issuer = context.config.issuer.clone().ok_or_else(unknown)?;
    }
    context.memory.recall(account.clone());
    // The refresh token goes first: it lasts longer, and may take the other with it (section 2.1).
    let tokens = [("access_token", Some(held.access)), ("refresh_token", held.refresh)];
    let tokens: Vec<_> = tokens.into_iter().filter_map(|(kind, it)| Some((kind, it?))).collect();
    ProviderSearch::start(context, Some(account.issuer.clone()), None, |context, provider| {
        const ENDPOINT: &str = "revocation_endpoint";
        let Some(provider) = provider.filter(|it| it.metadata.text(ENDPOINT).is_some()) else {
            return Ok(Next::Done(Credential::default()));
        };
        let endpoint = provider.endpoint(context, ENDPOINT)?;
        if account.is_imported() {
            account.client = provider.imported_client(context, account.client);
        }
        let secrets = tokens.iter().map(|(_, token)| token.clone()).collect();
        Revocation { account, endpoint, tokens, secrets, first_refusal: None }.send_next(context)
    })
}

impl Revocation {
    fn send_next(mut self, context: &mut Context) -> Result<Next, Error> {
        let Some((kind, token)) = self.tokens.pop() else {
            return self.first_refusal.map_or(Ok(Next::Done(Credential::default())), Err);
        };
        let mut draft = Draft::default();
        draft.add_secret("token", &token);
        draft.form.set("token_type_hint", kind);
        draft.authenticate(context, &self.account)?;
        let mut exchange = draft.post("the revocation endpoint", self.endpoint.clone());
        exchange.belongs_to(&self.account.issuer, context.trusts(&self.account.issuer));
        self.secrets.extend(draft.secrets);
        Fetch::start(context, exchange, self)
    }
}

impl Purpose for Revocation {
    fn replied(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let fields = Document::from_either(&reply.body);
        let complaint = Complaint(&fields);
        let is_void = complaint.is(&["invalid_token", "invalid_grant", "token_revoked"]);
        // A provider need not be able to revoke access tokens (section 2), which go last.
        let is_exempt = self.tokens.is_empty() && complaint.is(&["unsupported_token_type"]);
        let is_done = reply.is_success() && fields.text("error").is_none();
        if !is_done && (reply.is_outage() || !(is_void || is_exempt)) {
            let kind = if reply.is_outage() { ErrorKind::Http } else { ErrorKind::Unauthorized };
            let what_it_did = format!("refused {}", reply.account(&fields, &self.secrets));
            self.first_refusal.get_or_insert(exchange.error(kind, &what_it_did));
        }
        self.send_next(context)
    }

    fn failed(self, _: &mut Context, _: &Exchange, error: Error) -> Result<Next, Error> {
        Err(self.first_refusal.unwrap_or(error))
    }
}
