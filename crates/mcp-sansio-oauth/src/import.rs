//! Taking over a login that another program made.

use alloc::boxed::Box;
use alloc::string::String;
use core::time::Duration;

use mcp_sansio::{Error, ErrorKind};

use crate::record::{Account, AuthMethod, Client, RENEWAL_MARGIN, Record, Tokens};
use crate::scopes::Scopes;
use crate::settings::Settings;
use crate::text::Secret;

/// The bearer tokens of a login that another SDK made, to go on with here.
#[derive(Clone, Debug)]
#[must_use]
pub struct ImportedTokens {
    client_id: String,
    client_secret: Option<Secret>,
    issuer: Option<String>,
    tokens: Tokens,
}

impl ImportedTokens {
    /// An access token, and the client that it was issued to. Only a refresh needs the client's id, so
    /// with no refresh token it may be empty.
    pub fn new(client_id: impl Into<String>, access_token: impl Into<String>) -> Self {
        let (access, scopes) = (Secret::new(access_token), Scopes::default());
        let tokens = Tokens { access, refresh: None, scopes, renew_at: None, key: None };
        Self { client_id: client_id.into(), client_secret: None, issuer: None, tokens }
    }

    /// The refresh token. Providers replace it with each use, so the other SDK must use it no more.
    pub fn refresh_token<'a>(mut self, token: impl Into<Option<&'a str>>) -> Self {
        self.tokens.refresh = given(token.into()).map(Secret::new);
        self
    }

    /// When the access token expires, as the time since the Unix epoch.
    pub fn expires_at(mut self, unix_time: impl Into<Option<Duration>>) -> Self {
        self.tokens.renew_at =
            unix_time.into().map(|at| at.as_secs().saturating_sub(RENEWAL_MARGIN));
        self
    }

    /// The scopes that were granted, which a login for more then keeps.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.tokens.scopes = scopes.into_iter().collect();
        self
    }

    /// The client's secret.
    pub fn client_secret<'a>(mut self, secret: impl Into<Option<&'a str>>) -> Self {
        self.client_secret = given(secret.into()).map(Secret::new);
        self
    }

    /// Who issued the tokens. The refresh token and the secret are shown to no other. Without this,
    /// they belong to the issuer that the server names when they are first needed.
    pub fn issuer<'a>(mut self, issuer: impl Into<Option<&'a str>>) -> Self {
        self.issuer = given(issuer.into()).map(String::from);
        self
    }
}

fn given(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.is_empty())
}

impl Record {
    /// The record to save in place of the one that is `stored`, under the store's lock. `None` if that
    /// has tokens, which may well be the successors of these.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if the access token is empty or has a control character, or if a
    /// refresh token comes with no client id.
    pub fn import(imported: ImportedTokens, stored: Option<&Self>) -> Result<Option<Self>, Error> {
        let ImportedTokens { client_id, client_secret, issuer, tokens } = imported;
        let invalid = |message| Err(Error::new(ErrorKind::InvalidInput, message));
        if tokens.access.expose().is_empty() || tokens.access.expose().contains(char::is_control) {
            return invalid("the access token is empty or has a control character");
        } else if tokens.refresh.is_some() && client_id.is_empty() {
            return invalid("a refresh token needs the id of its client");
        } else if stored.is_some_and(Self::has_tokens) {
            return Ok(None);
        }
        // A client keeps its issuer after a log-out too.
        let earlier = stored.map(|it| &it.0).filter(|it| it.client.id == client_id);
        // It can't be logged in with, for its redirect URI is unknown. So it counts as a registration,
        // which a later login replaces.
        let client = Client::new(client_id, client_secret, AuthMethod::None);
        Ok(Some(Self(Box::new(Account {
            issuer: issuer.or(earlier.map(|it| it.issuer.clone())).unwrap_or_default(),
            issuer_is_configured: false,
            token_endpoint: String::new(),
            resource: None,
            resource_is_checked: true,
            scopes: tokens.scopes.clone(),
            settings: Settings::default(),
            client: Client { dynamic: true, ..client },
            is_only_client: false,
            tokens: Some(tokens),
        }))))
    }
}
