//! Which setting may get past a refusal.

use alloc::format;

use mcp_sansio::Remedy;

use crate::net::{Document, Form};
use crate::record::{Account, AuthMethod, Record};
use crate::text::Secret;

pub(crate) const LOG_IN: &str = "OAuthConfig::prompt";
pub(crate) const SCOPES: &str = "OAuthConfig::scopes";
pub(crate) const PARAMETER: &str = "OAuthConfig::parameter";
pub(crate) const RESOURCE: &str = "OAuthConfig::resource";

pub(crate) fn alias(claimed: &str) -> Remedy {
    Remedy::new("if both are one provider", "OAuthConfig::accept_issuer").with_value(claimed)
}

pub(crate) fn client_id() -> Remedy {
    Remedy::new("with a client that you have registered there", "OAuthConfig::client_id")
}

pub(crate) fn key() -> Remedy {
    Remedy::new("to send a key", "Server::header")
}

/// For a provider that makes tokens for the server only if it is told so in its own way.
pub(crate) fn audience(account: &Account) -> Option<Remedy> {
    let resource = account.resource.as_ref().map(Secret::expose)?;
    let remedy = Remedy::new("if the provider wants to be told the audience", PARAMETER);
    let is_set = account.settings.parameters.contains_key("audience");
    (!is_set).then(|| remedy.with_value(format!("audience={resource}")))
}

impl Record {
    /// If its token will expire with no refresh token to renew it: a setting that may bring one.
    pub fn refresh_remedy(&self) -> Option<Remedy> {
        self.0.tokens.as_ref()?.renew_at.and(offline(&self.0))
    }
}

/// For a login that brought no refresh token.
pub(crate) fn offline(account: &Account) -> Option<Remedy> {
    account.tokens.as_ref().filter(|tokens| tokens.refresh.is_none())?;
    let is_free = |name| !account.settings.parameters.contains_key(name);
    // OpenID Connect Core, section 11; and what Google has in place of that scope.
    let parameter = if !account.scopes.has("offline_access") && is_free("access_type") {
        "access_type=offline"
    } else {
        is_free("prompt").then_some("prompt=consent")?
    };
    let purpose = "if the provider has to be asked for a refresh token";
    Some(Remedy::new(purpose, PARAMETER).with_value(parameter))
}

/// A provider's error. Few keep to the standard codes, so its words count as well.
pub(crate) struct Complaint<'a>(pub(crate) &'a Document);

impl Complaint<'_> {
    /// For the parameters of an authorization request or a token request.
    pub(crate) fn about_parameters(&self, sent: &Form, account: &Account) -> Option<Remedy> {
        let has_resource = sent.get("resource").is_some();
        let refuses_consent = self.is(&["consent_required", "interaction_required"])
            || self.mentions(&["admin", "administrator", "prompt"]);
        // RFC 8707, section 2.
        let refuses_resource = self.is(&["invalid_target", "invalid_resource"]);
        if self.mentions(&["audience"]) && !refuses_resource {
            audience(account)
        } else if refuses_consent && sent.get("prompt").is_some() {
            let purpose = "if the provider refuses to be told to ask for consent";
            Some(Remedy::new(purpose, PARAMETER).with_value("prompt="))
        } else if has_resource && (refuses_resource || self.blames_resource()) {
            Some(Remedy::new("if the provider takes no resource", "OAuthConfig::omit_resource"))
        } else if refuses_resource {
            Some(Remedy::new("if the provider has to be told the resource", RESOURCE))
        } else {
            let blames_scope = self.is(&["invalid_scope"]) || self.mentions(&["scope", "scopes"]);
            blames_scope.then(|| Remedy::new("to choose the scopes", SCOPES))
        }
    }

    /// For the way in which a token request named its client.
    pub(crate) fn about_client(&self, status: u16, account: &Account) -> Option<Remedy> {
        let is_blamed = status == 401
            || self.is(&["invalid_client", "unauthorized_client"])
            || self.mentions(&["client_id", "client_secret", "secret"]);
        let other_way = |way| {
            let purpose = "if the client's secret is right, and has to be sent in the other way";
            Remedy::new(purpose, "OAuthConfig::client_auth").with_value(way)
        };
        let client = &account.client;
        match client.auth_method {
            _ if !is_blamed => None,
            AuthMethod::PrivateKeyJwt => None,
            AuthMethod::ClientSecretPost => Some(other_way("basic")),
            _ if client.secret.is_some() => Some(other_way("post")),
            _ if client.dynamic => None,
            _ => Some(Remedy::new("if the client has a secret", "OAuthConfig::client_secret")),
        }
    }

    pub(crate) fn is(&self, codes: &[&str]) -> bool {
        self.0.text("error").is_some_and(|code| codes.contains(&code))
    }

    /// The "resource owner" is the person, who may just have said no.
    fn blames_resource(&self) -> bool {
        self.mentions(&["resource"]) && !self.mentions(&["owner"])
    }

    fn mentions(&self, wanted: &[&str]) -> bool {
        let texts = self.0.text("error").into_iter().chain(self.0.description());
        let mut words = texts.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.any(|word| wanted.iter().any(|it| it.eq_ignore_ascii_case(word)))
    }
}
