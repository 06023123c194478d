//! Writing a request for tokens, with any of the grants.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_sansio::Error;
use serde_json::json;

use super::context::Context;
use crate::net::{Exchange, urls};
use crate::record::{Account, AuthMethod};
use crate::text::{Secret, encode};
use crate::{IdentityProvider, Signer, jwt};

/// How long a client's signed assertion is good for, in seconds.
const ASSERTION_LIFETIME: u64 = 300;

/// What is traded for tokens.
pub(super) enum Grant {
    /// RFC 6749, section 4.1.3, and RFC 7636, section 4.5.
    Code { code: Secret, verifier: Secret },
    /// RFC 6749, section 6.
    Refresh(Secret),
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
struct Draft {
    parameters: Vec<(&'static str, String)>,
    authorization: Option<String>,
    secrets: Vec<Secret>,
}

impl TokenRequest {
    /// The exchange, and every secret in it, to be kept out of an error that echoes it.
    pub(super) fn write(&self, context: &mut Context) -> Result<(Exchange, Vec<Secret>), Error> {
        let mut draft = self.draft(context);
        let (peer, url, needs_proof) = if let Grant::IdToken(_, provider) = &self.grant {
            let url = provider.token_endpoint.clone();
            urls::check(&url, &url, "the identity provider")?;
            draft.identify(&provider.client_id, provider.client_secret.as_ref());
            ("the identity provider", url, false)
        } else {
            let peer = "the token endpoint";
            self.authenticate(context, &mut draft)?;
            (
                peer,
                urls::parse_and_check(&context.server, &self.account.token_endpoint, peer)?,
                true,
            )
        };
        let pairs: Vec<_> = draft.parameters.iter().map(|(n, v)| (*n, Some(v.as_str()))).collect();
        let content = ("application/x-www-form-urlencoded", form(&pairs));
        let is_configured =
            matches!(self.grant, Grant::IdToken(..)) || context.trusts(&self.account.issuer);
        let mut exchange = Exchange::post(peer, url.clone(), content, draft.authorization);
        exchange.trusted = is_configured.then_some(url);
        exchange.needs_proof = needs_proof;
        Ok((exchange, draft.secrets))
    }

    pub(super) fn is_refresh(&self) -> bool {
        matches!(self.grant, Grant::Refresh(..))
    }

    fn draft(&self, context: &Context) -> Draft {
        let (mut draft, account) = (Draft::default(), &self.account);
        match &self.grant {
            Grant::Code { code, verifier } => {
                draft.add("grant_type", "authorization_code");
                draft.add_secret("code", code);
                draft.add_secret("code_verifier", verifier);
                draft.add_any("redirect_uri", account.client.redirect_uri.as_deref());
            }
            Grant::Refresh(token) => {
                draft.add("grant_type", "refresh_token");
                draft.add_secret("refresh_token", token);
            }
            Grant::ClientCredentials => draft.add("grant_type", "client_credentials"),
            Grant::IdToken(token, _) => {
                draft.add("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange");
                draft.add("requested_token_type", "urn:ietf:params:oauth:token-type:id-jag");
                draft.add("subject_token_type", "urn:ietf:params:oauth:token-type:id_token");
                draft.add_secret("subject_token", token);
                draft.add("audience", context.config.own_name(&account.issuer));
            }
            Grant::Jwt(assertion) => {
                draft.add("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
                draft.add_secret("assertion", assertion);
            }
        }
        // After a login, the provider knows the scopes from the authorization request.
        if !context.config.logs_in() {
            draft.add_any("scope", account.scopes.parameter().as_deref());
        }
        if let Some(resource) = &account.resource {
            draft.add_secret("resource", resource);
        }
        draft.secrets.extend(account.tokens.iter().map(|tokens| tokens.access.clone()));
        draft
    }

    fn authenticate(&self, context: &mut Context, draft: &mut Draft) -> Result<(), Error> {
        let (client, config) = (&self.account.client, &context.config);
        // A configured secret may have been changed since the account was stored.
        let configured = config.client_id.as_ref().and(config.client_secret.as_ref());
        let secret = configured.or(client.secret.as_ref());
        match (client.auth_method, secret, config.client_key.clone()) {
            (AuthMethod::PrivateKeyJwt, _, Some(key)) => {
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
                draft.identify(&client.id, None);
                draft.add("client_assertion_type", kind);
                draft.add_secret("client_assertion", &self.client_assertion(context, &*key)?);
            }
            (AuthMethod::ClientSecretPost, Some(secret), _) => {
                draft.identify(&client.id, None);
                draft.add_secret("client_secret", secret);
            }
            (AuthMethod::ClientSecretBasic, secret, _) => draft.identify(&client.id, secret),
            _ => draft.identify(&client.id, None),
        }
        Ok(())
    }

    /// Its audience is the issuer. The token endpoint's URL would do for some providers, but one
    /// provider could then name another's endpoint and get an assertion that works there.
    fn client_assertion(&self, context: &mut Context, key: &dyn Signer) -> Result<Secret, Error> {
        let issued = context.clock.unix_time().as_secs();
        let claims = json!({
            "iss": self.account.client.id,
            "sub": self.account.client.id,
            "aud": context.config.own_name(&self.account.issuer),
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
}

impl Draft {
    fn add(&mut self, name: &'static str, value: &str) {
        self.parameters.push((name, value.into()));
    }

    fn add_any(&mut self, name: &'static str, value: Option<&str>) {
        self.parameters.extend(value.map(|value| (name, value.into())));
    }

    fn add_secret(&mut self, name: &'static str, value: &Secret) {
        self.add(name, value.expose());
        self.secrets.push(value.clone());
    }

    /// Names the client: by HTTP Basic if there is a secret (RFC 6749, section 2.3.1).
    fn identify(&mut self, id: &str, secret: Option<&Secret>) {
        let Some(secret) = secret else { return self.add("client_id", id) };
        let pair = STANDARD.encode(format!("{}:{}", encode(id), encode(secret.expose())));
        self.authorization = Some(format!("Basic {pair}"));
        self.secrets.extend([secret.clone(), Secret::new(pair)]);
    }
}

/// A form or a query, of those parameters that have a value.
pub(super) fn form(parameters: &[(&str, Option<&str>)]) -> String {
    let present = parameters.iter().filter_map(|(name, value)| Some((name, (*value)?)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(present).finish()
}
