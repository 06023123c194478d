//! Asking a token endpoint for tokens, and reading its reply (RFC 6749, section 5).

use alloc::boxed::Box;
use alloc::format;

use mcp_sansio::{Error, ErrorKind};

use super::context::Context;
use super::fetch::{Fetch, Purpose};
use super::memory::Standing;
use super::rejection::Rejection;
use super::save::{LockToSave, Save, offer_if_saved};
use super::step::{Next, Then};
use super::token_request::{Draft, Grant, TokenRequest};
use crate::dpop::USE_NONCE;
use crate::net::{Document, Exchange, Reply};
use crate::record::{Account, RENEWAL_MARGIN, Tokens};
use crate::remedy::Complaint;
use crate::scopes::Scopes;
use crate::text::Secret;

/// Waits for the reply to a request for tokens.
struct Pending {
    request: TokenRequest,
    on_rejection: Box<dyn Then<(Rejection, Error)>>,
    sent: Draft,
    repeated_for_nonce: bool,
}

/// Asks in one of the flows that need no person.
pub(super) fn request(
    context: &mut Context,
    account: Account,
    grant: Grant,
) -> Result<Next, Error> {
    ask(context, account, grant, |context, (_, error)| context.fail_renewal(error).map(Next::Done))
}

/// For a refresh, the store's lock must be held.
pub(super) fn ask(
    context: &mut Context,
    account: Account,
    grant: Grant,
    on_rejection: impl Then<(Rejection, Error)>,
) -> Result<Next, Error> {
    let (request, on_rejection) = (TokenRequest { account, grant }, Box::new(on_rejection));
    Pending { request, on_rejection, sent: Draft::default(), repeated_for_nonce: false }
        .send(context)
}

impl Purpose for Pending {
    fn replied(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let fields = Document::from_either(&reply.body);
        // Some providers wrap their reply, as Slack does with a user's token.
        let fields = fields.holder_of("access_token").unwrap_or(fields);
        if let (Some(prover), Some(nonce)) = (&mut context.prover, &reply.nonce)
            && exchange.needs_proof
        {
            prover.provider_nonce = Some((exchange.url().clone(), nonce.clone()));
            if fields.text("error") == Some(USE_NONCE) && !self.repeated_for_nonce {
                self.repeated_for_nonce = true;
                return self.send(context);
            }
        }
        let Some(access) = fields.text("access_token").filter(|_| reply.is_success()) else {
            return self.rejected(context, exchange, reply, &fields);
        };
        if let Grant::IdToken(..) = self.request.grant {
            return request(context, self.request.account, Grant::Jwt(Secret::new(access)));
        }
        match self.read_tokens(context, access, &fields) {
            Ok(tokens) => self.granted(context, tokens),
            Err(flaw) => {
                self.unusable(context, &fields, exchange.error(ErrorKind::InvalidReply, flaw))
            }
        }
    }

    /// A code and a refresh token are each good only once.
    fn must_finish(&self) -> bool {
        matches!(self.request.grant, Grant::Code { .. } | Grant::Refresh { .. })
    }
}

impl Pending {
    fn send(self, context: &mut Context) -> Result<Next, Error> {
        let (exchange, sent) = self.request.write(context)?;
        Fetch::start(context, exchange, Self { sent, ..self })
    }

    fn read_tokens(
        &self,
        context: &Context,
        access: &str,
        fields: &Document,
    ) -> Result<Tokens, &'static str> {
        if access.contains(char::is_control) {
            return Err("sent a token with a control character");
        }
        // Providers have names of their own for a bearer token, such as `user`.
        let is_bound = fields.text("token_type").is_some_and(|t| t.eq_ignore_ascii_case("DPoP"));
        let key = context.prover.as_ref().filter(|_| is_bound).map(|p| p.thumbprint.clone());
        if is_bound && key.is_none() {
            return Err("sent a DPoP token, and the client has no key for one");
        }
        // What a refresh doesn't mention stays as it was (RFC 6749, sections 5.1 and 6).
        let earlier = self.request.account.tokens.as_ref().filter(|_| self.request.is_refresh());
        let refresh = fields.text("refresh_token").map(Secret::new);
        let mut scopes: Scopes = fields.list("scope").collect();
        if scopes.is_empty() {
            scopes.add(earlier.map_or(&self.request.account.scopes, |tokens| &tokens.scopes));
        }
        let life = fields.seconds("expires_in").map(|life| life - RENEWAL_MARGIN.min(life / 4));
        Ok(Tokens {
            access: Secret::new(access),
            refresh: refresh.or_else(|| earlier?.refresh.clone()),
            scopes,
            renew_at: life.map(|life| life.saturating_add(context.clock.unix_time().as_secs())),
            key,
        })
    }

    fn granted(self, context: &mut Context, tokens: Tokens) -> Result<Next, Error> {
        let account = Account { tokens: Some(tokens), ..self.request.account };
        context.config.bind_secret(&account.issuer);
        let (memory, challenged) = (&mut context.memory, context.challenge.is_some());
        (memory.tried.at, memory.refresh_just_failed) = (context.clock.now, false);
        memory.standing = Standing::Accepted(context.clock.now);
        if let Grant::Refresh { .. } = self.request.grant {
            memory.tried.refresh = challenged;
            return Ok(Save::start(context, account, offer_if_saved));
        }
        memory.tried.grants += usize::from(challenged || memory.needs_first_login);
        memory.needs_first_login = false;
        if context.config.logs_in() {
            return Ok(LockToSave::login(context, account));
        }
        memory.account = Some(account);
        context.offer().map(Next::Done)
    }

    fn rejected(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
        fields: &Document,
    ) -> Result<Next, Error> {
        let (code, complaint) = (fields.text("error"), Complaint(fields));
        let rejection = Rejection::of(reply, code);
        let kind = match code {
            None if reply.is_success() => ErrorKind::InvalidReply,
            _ if rejection == Rejection::Passing => ErrorKind::Http,
            _ => ErrorKind::Unauthorized,
        };
        let what_it_did = format!("gave no token {}", reply.account(fields, &self.sent.secrets));
        let error = exchange.error(kind, &what_it_did);
        match kind {
            ErrorKind::InvalidReply => return self.unusable(context, fields, error),
            ErrorKind::Http => return (self.on_rejection)(context, (rejection, error)),
            _ => {}
        }
        if let Grant::Refresh { scope, .. } = &mut self.request.grant
            && complaint.is(&["invalid_scope", "invalid_request"])
            && scope.take().is_some()
        {
            context.report(&error);
            return self.send(context);
        }
        // A refresh names its client as the login did, which worked.
        let account = &self.request.account;
        let about_client = complaint.about_client(reply.status, account);
        let remedy = complaint
            .about_parameters(&self.sent.form, account)
            .or(about_client.filter(|_| !self.request.is_refresh()));
        (self.on_rejection)(
            context,
            (rejection, remedy.into_iter().fold(error, Error::with_remedy)),
        )
    }

    /// A reply with no usable access token may still have rotated the refresh token.
    fn unusable(
        mut self,
        context: &mut Context,
        fields: &Document,
        error: Error,
    ) -> Result<Next, Error> {
        let rotated = fields.text("refresh_token").filter(|_| self.request.is_refresh());
        let (Some(rotated), Some(tokens)) = (rotated, &mut self.request.account.tokens) else {
            return context.fail_renewal(error).map(Next::Done);
        };
        tokens.refresh = Some(Secret::new(rotated));
        Ok(Save::start(context, self.request.account, |context, saved| {
            saved.and_then(|()| context.fail_renewal(error).map(Next::Done))
        }))
    }
}
