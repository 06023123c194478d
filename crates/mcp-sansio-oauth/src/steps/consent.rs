//! A person's login: the authorization request, with PKCE (RFC 7636), and its redirect.

use alloc::boxed::Box;
use alloc::{format, vec};

use mcp_sansio::{Error, Url};

use super::context::Context;
use super::discovery::{OFFLINE_ACCESS, Provider};
use super::rejection::Rejection;
use super::save::keep_client;
use super::step::{Answer, Next, Step, Then};
use super::token;
use super::token_request::Grant;
use crate::entropy::fingerprint;
use crate::net::{Form, urls};
use crate::record::Account;
use crate::remedy::Complaint;
use crate::text::Secret;
use crate::{LoginPage, OAuthAction, Verdict};

/// What is known of whether the provider still has the client's registration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Proof {
    /// The client is new, or was never this machine's to register.
    Needless,
    /// The provider has just dealt with it.
    Recent,
    /// The provider has not denied it. If no redirect comes, the next login registers anew.
    Weak,
}

pub(super) struct Consent {
    login: LoginPage,
    query: Form,
    verifier: Secret,
    account: Account,
    /// Its client is stored with no tokens too. The user's own is not tied to a guessed issuer.
    keeps_client: bool,
    /// Starts over with a new registration, if the client has an old one.
    start_over: Option<Box<dyn Then<Error>>>,
}

impl Consent {
    pub(super) fn new(
        context: &mut Context,
        provider: &Provider,
        page: &Url,
        account: Account,
    ) -> Result<Self, Error> {
        let (state, verifier) = (context.entropy.draw(), context.entropy.draw());
        // OpenID providers ignore `offline_access` unless consent is asked for (Core, section 11).
        // But to ask can take an admin, where one has consented for a client that they registered.
        let is_openid = account.scopes.has("openid")
            || (account.client.dynamic && provider.lists("scopes_supported", "openid"));
        let asks_consent = is_openid && account.scopes.has(OFFLINE_ACCESS);
        // RFC 6749, section 4.1.1; RFC 7636, section 4.3; RFC 8707, section 2.1; RFC 9449, section 10.
        let mut query = Form::default();
        query.set("response_type", "code");
        query.set("client_id", &*account.client.id);
        query.set("redirect_uri", account.client.redirect_uri.as_deref());
        query.set("state", &*state);
        query.set("code_challenge", &*fingerprint(&verifier));
        query.set("code_challenge_method", "S256");
        query.set("scope", account.scopes.parameter().as_deref());
        query.set("resource", account.resource.as_ref().map(Secret::expose));
        query.set("prompt", asks_consent.then_some("consent"));
        query.set("dpop_jkt", context.prover.as_ref().map(|prover| prover.thumbprint.as_str()));
        account.settings.parameters().for_each(|(name, value)| query.set(name, value));

        let separator = if page.target().contains('?') { '&' } else { '?' };
        let mut issuers = vec![account.issuer.clone(), account.own_name().into()];
        issuers.dedup();
        let login = LoginPage {
            url: format!("{}{separator}{}", urls::without_fragment(page), query.encode())
                .parse()?,
            state: Secret::new(state),
            issuers,
            must_name_issuer: provider
                .metadata
                .flag("authorization_response_iss_parameter_supported"),
        };
        let (verifier, keeps_client) =
            (Secret::new(verifier), account.client.dynamic || !provider.guessed);
        Ok(Self { login, query, verifier, account, keeps_client, start_over: None })
    }

    /// The client is stored first, since the login may end with the process.
    pub(super) fn start(
        mut self,
        context: &mut Context,
        proof: Proof,
        start_over: impl Then<Error>,
    ) -> Result<Next, Error> {
        self.start_over = (proof != Proof::Needless).then(|| Box::new(start_over) as _);
        let mut kept = self.keeps_client.then(|| self.account.clone());
        kept.iter_mut().for_each(|kept| kept.client.is_doubted = proof == Proof::Weak);
        keep_client(context, kept, |context, ()| {
            context.outbox.ask_listener(|channel| OAuthAction::Login(channel, self.login.clone()));
            Ok(Next::Wait(Box::new(self)))
        })
    }

    fn redirected(self: Box<Self>, context: &mut Context, redirect: &str) -> Result<Next, Error> {
        let reply = match self.login.read(redirect) {
            Ok(reply) => reply,
            Err(Verdict::Failed(error)) => return Err(error),
            Err(_) => return Ok(Next::Wait(self)),
        };
        context.outbox.release_all();
        let Self { query, verifier, account, keeps_client, start_over, .. } = *self;
        let kept = keeps_client.then(|| account.clone());
        let error = match LoginPage::code_in(&reply) {
            Err(error) => error,
            Ok(code) => {
                let grant = Grant::Code { code, verifier };
                return token::ask(context, account, grant, |context, (rejection, error)| {
                    let start_over = start_over.filter(|_| rejection == Rejection::Client);
                    end(context, kept, start_over, error)
                });
            }
        };
        // Providers also hold a client to the scopes that it registered.
        let complaint = Complaint(&reply);
        let blames_client =
            complaint.is(&["invalid_client", "unauthorized_client", "invalid_scope"]);
        let remedy = complaint.about_parameters(&query, &account);
        let error = remedy.into_iter().fold(error, Error::with_remedy);
        end(context, kept, start_over.filter(|_| blames_client), error)
    }
}

/// Ends a login that the provider has refused. Its redirect has shown that it knows the client.
fn end(
    context: &mut Context,
    kept: Option<Account>,
    start_over: Option<Box<dyn Then<Error>>>,
    error: Error,
) -> Result<Next, Error> {
    match start_over {
        Some(start_over) => start_over(context, error),
        None => keep_client(context, kept, |_, ()| Err(error)),
    }
}

impl Step for Consent {
    fn waits_for(&self) -> &'static str {
        "the login"
    }

    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error> {
        match answer {
            Answer::Redirect(redirect) => self.redirected(context, redirect),
            _ => Ok(Next::Wait(self)),
        }
    }
}
