//! A person's login: the authorization request, with PKCE (RFC 7636), and its redirect.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::{format, vec};

use mcp_sansio::{Error, Url};

use super::context::Context;
use super::discovery::Provider;
use super::step::{Answer, Next, Step};
use super::token;
use super::token_request::{Grant, form};
use crate::entropy::fingerprint;
use crate::net::urls;
use crate::record::Account;
use crate::text::Secret;
use crate::{Action, Login, Verdict};

pub(super) struct Consent {
    login: Login,
    verifier: Secret,
    account: Account,
}

impl Consent {
    pub(super) fn start(
        context: &mut Context,
        provider: &Provider,
        page: &Url,
        account: Account,
    ) -> Result<Next, Error> {
        let (state, verifier) = (context.entropy.draw(), context.entropy.draw());
        // OpenID providers ignore `offline_access` unless consent is asked for (Core, section 11).
        let offline = account.scopes.has("openid") && account.scopes.has("offline_access");
        // RFC 6749, section 4.1.1; RFC 7636, section 4.3; RFC 8707, section 2.1; RFC 9449, section 10.
        let query = form(&[
            ("response_type", Some("code")),
            ("client_id", Some(&account.client.id)),
            ("redirect_uri", account.client.redirect_uri.as_deref()),
            ("state", Some(&state)),
            ("code_challenge", Some(&fingerprint(&verifier))),
            ("code_challenge_method", Some("S256")),
            ("scope", account.scopes.parameter().as_deref()),
            ("resource", account.resource.as_ref().map(Secret::expose)),
            ("prompt", offline.then_some("consent")),
            ("dpop_jkt", context.prover.as_ref().map(|prover| prover.thumbprint.as_str())),
        ]);
        let separator = if page.target().contains('?') { '&' } else { '?' };
        let own_name = String::from(context.config.own_name(&account.issuer));
        let mut issuers = vec![account.issuer.clone(), own_name];
        issuers.dedup();
        let login = Login {
            url: format!("{}{separator}{query}", urls::without_fragment(page)).parse()?,
            state: Secret::new(state),
            issuers,
            must_name_issuer: provider
                .metadata
                .flag("authorization_response_iss_parameter_supported"),
        };
        context.outbox.ask_held(None, |channel| Action::Login(channel, login.clone()));
        let consent = Self { login, verifier: Secret::new(verifier), account };
        Ok(Next::Wait(Box::new(consent)))
    }

    fn redirected(self: Box<Self>, context: &mut Context, redirect: &str) -> Result<Next, Error> {
        match self.login.code(redirect) {
            Ok(code) => {
                context.outbox.release_all();
                let grant = Grant::Code { code, verifier: self.verifier };
                token::request(context, self.account, grant)
            }
            Err(Verdict::Failed(error)) => Err(error),
            Err(_) => Ok(Next::Wait(self)),
        }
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
