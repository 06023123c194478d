//! Writing a request for tokens, with any of the grants.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_sansio::{Error, Url};
use serde_json::json;

use super::context::Context;
use crate::net::{Exchange, Form, urls};
use crate::record::{Account, AuthMethod};
use crate::text::{Secret, encode};
use crate::{IdentityProvider, Signer, jwt};

/// How long a client's signed assertion is good for, in seconds.
const ASSERTION_LIFETIME: u64 = 300;

/// What is traded for tokens.
pub(super) enum Grant {
    /// RFC 6749, section 4.1.3, and RFC 7636, section 4.5.
    Code { code: Secret, verifier: Secret },
    /// RFC 6749, section 6. Some providers need the `scope`, and some refuse it.
    Refresh { token: Secret, scope: Option<String> },
    /// RFC 6749, section 4.4.
    ClientCredentials,
    /// RFC 8693, section 2.1, at the identity provider. What it gives is then traded as a `Jwt`.
    IdToken(Secret, IdentityProvider),
    /// RFC 7523, section 2.1.
    Jwt(Secret),
}

pub(super) struct TokenRequest {
    pub(super) account: Account,
    pub(super) grant: Grant,
}

/// A request's parameters and its `Authorization` header, as they are put together.
#[derive(Default)]
pub(super) struct Draft {
    pub(super) form: Form,
    authorization: Option<String>,
    /// Every secret in it, to be kept out of an error that echoes it.
    pub(super) secrets: Vec<Secret>,
}

impl TokenRequest {
    pub(super) fn write(&self, context: &mut Context) -> Result<(Exchange, Draft), Error> {
        let (mut draft, account) = (self.draft(context), &self.account);
        if let Grant::IdToken(_, provider) = &self.grant {
            let (peer, url) = ("the identity provider", &provider.token_endpoint);
            urls::check(url, url, peer)?;
            draft.identify(&provider.client_id, provider.client_secret.as_ref());
            let mut exchange = draft.post(peer, url.clone());
            exchange.trusted = Some(url.clone());
            return Ok((exchange, draft));
        }
        let peer = "the token endpoint";
        let url = urls::parse_and_check(&context.server, &account.token_endpoint, peer)?;
        draft.authenticate(context, account)?;
        let mut exchange = draft.post(peer, url);
        exchange.belongs_to(&account.issuer, context.trusts(&account.issuer));
        exchange.needs_proof = true;
        Ok((exchange, draft))
    }

    pub(super) fn is_refresh(&self) -> bool {
        matches!(self.grant, Grant::Refresh { .. })
    }

    fn draft(&self, context: &Context) -> Draft {
        let (mut draft, account) = (Draft::default(), &self.account);
        match &self.grant {
            Grant::Code { code, verifier } => {
                draft.form.set("grant_type", "authorization_code");
                draft.add_secret("code", code);
                draft.add_secret("code_verifier", verifier);
                draft.form.set("redirect_uri", account.client.redirect_uri.as_deref());
            }
            Grant::Refresh { token, scope } => {
                draft.form.set("grant_type", "refresh_token");
                draft.add_secret("refresh_token", token);
                draft.form.set("scope", scope.as_deref());
            }
            Grant::ClientCredentials => draft.form.set("grant_type", "client_credentials"),
            Grant::IdToken(token, _) => {
                draft.form.set("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange");
                draft.form.set("requested_token_type", "urn:ietf:params:oauth:token-type:id-jag");
                draft.form.set("subject_token_type", "urn:ietf:params:oauth:token-type:id_token");
                draft.add_secret("subject_token", token);
                draft.form.set("audience", account.own_name());
            }
            Grant::Jwt(assertion) => {
                draft.form.set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
                draft.add_secret("assertion", assertion);
            }
        }
        if let Some(resource) = &account.resource {
            draft.add_secret("resource", resource);
        }
        // With no login, this request also says what an authorization request would have.
        if !context.config.logs_in() {
            draft.form.set("scope", account.scopes.parameter().as_deref());
            if !matches!(self.grant, Grant::IdToken(..)) {
                account.settings.parameters().for_each(|(name, value)| draft.form.set(name, value));
            }
        }
        draft.secrets.extend(account.tokens.iter().map(|tokens| tokens.access.clone()));
        draft
    }
}

impl Draft {
    pub(super) fn post(&self, peer: &'static str, url: Url) -> Exchange {
        let content = ("application/x-www-form-urlencoded", self.form.encode());
        Exchange::post(peer, url, content, self.authorization.clone())
    }

    pub(super) fn add_secret(&mut self, name: &str, value: &Secret) {
        self.form.set(name, value.expose());
        self.secrets.push(value.clone());
    }

    pub(super) fn authenticate(
        &mut self,
        context: &mut Context,
        account: &Account,
    ) -> Result<(), Error> {
        let (client, config) = (&account.client, &context.config);
        // A configured secret may have been changed since the account was stored.
        let is_configured = config.client_id.as_ref() == Some(&client.id)
            && config.issuer.as_ref().is_none_or(|issuer| *issuer == account.issuer);
        let configured = config.client_secret.as_ref().filter(|_| is_configured);
        if configured.is_some() && account.tokens.is_some() {
            config.bind_secret(&account.issuer);
        }
        let secret = configured.or(client.secret.as_ref());
        let method = client.method(config.settings.client_auth);
        match (method, secret, config.client_key.clone()) {
            (AuthMethod::PrivateKeyJwt, _, Some(key)) => {
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
                self.identify(&client.id, None);
                self.form.set("client_assertion_type", kind);
                self.add_secret("client_assertion", &client_assertion(context, account, &*key)?);
            }
            (AuthMethod::ClientSecretPost, Some(secret), _) => {
                self.identify(&client.id, None);
                self.add_secret("client_secret", secret);
            }
            (AuthMethod::ClientSecretBasic, secret, _) => self.identify(&client.id, secret),
            _ => self.identify(&client.id, None),
        }
        Ok(())
    }

    /// Names the client: by HTTP Basic if there is a secret (RFC 6749, section 2.3.1).
    fn identify(&mut self, id: &str, secret: Option<&Secret>) {
        let Some(secret) = secret else { return self.form.set("client_id", id) };
        let pair = STANDARD.encode(format!("{}:{}", encode(id), encode(secret.expose())));
        self.authorization = Some(format!("Basic {pair}"));
        self.secrets.extend([secret.clone(), Secret::new(pair)]);
    }
}

/// Its audience is the issuer. The token endpoint's URL would do for some providers, but one
/// provider could then name another's endpoint and get an assertion that works there.
fn client_assertion(
    context: &mut Context,
    account: &Account,
    key: &dyn Signer,
) -> Result<Secret, Error> {
    let issued = context.clock.unix_time().as_secs();
    let claims = json!({
        "iss": account.client.id,
        "sub": account.client.id,
        "aud": account.own_name(),
        "jti": context.entropy.draw(),
        "iat": issued,
        "exp": issued.saturating_add(ASSERTION_LIFETIME),
    });
    let mut header = json!({"typ": "JWT"});
    if let Some(id) = key.key_id() {
        header["kid"] = id.into();
    }
    jwt::sign(key, header, &claims).map(Secret::new)
}
