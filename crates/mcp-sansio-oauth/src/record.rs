//! What is remembered about one server, and its stored form.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::ops::Not;
use core::time::Duration;

use mcp_sansio::{Error, ErrorKind, Url};
use serde::{Deserialize, Serialize};

use crate::OAuthConfig;
use crate::net::urls;
use crate::scopes::Scopes;
use crate::settings::{ClientAuth, Settings};
use crate::text::Secret;

/// Members may be added within a version, since a reader passes over those that it doesn't know.
const VERSION: u64 = 1;

/// A token is renewed this many seconds early, or after three quarters of a short life.
pub(crate) const RENEWAL_MARGIN: u64 = 60;

/// The credentials for one server, tied to the issuer that gave them. A store keeps it whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record(pub(crate) Box<Account>);

/// A client at one authorization server, and the tokens that it holds there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Account {
    /// Empty if tokens were imported without it, until they are first refreshed.
    pub(crate) issuer: String,
    /// The user named the issuer, and so later runs trust it at any address.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) issuer_is_configured: bool,
    /// Empty for imported tokens, likewise.
    pub(crate) token_endpoint: String,
    /// Hidden because it is the server's URL, where some hosts put a key.
    pub(crate) resource: Option<Secret>,
    /// `resource` is known to hold no key but one that the user or the server's metadata put there.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) resource_is_checked: bool,
    /// What was asked for, which may be more than was granted.
    pub(crate) scopes: Scopes,
    #[serde(default, skip_serializing_if = "Settings::is_empty")]
    pub(crate) settings: Settings,
    pub(crate) client: Client,
    /// No login has been made with the client yet, or the user has logged out.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) is_only_client: bool,
    pub(crate) tokens: Option<Tokens>,
}

impl Account {
    /// Whether it holds only what was imported, and nothing that discovery finds.
    pub(crate) fn is_imported(&self) -> bool {
        self.token_endpoint.is_empty()
    }

    pub(crate) fn known_issuer(&self) -> Option<&str> {
        Some(self.issuer.as_str()).filter(|issuer| !(issuer.is_empty() && self.is_imported()))
    }

    /// Whether its refresh token and its client may be shown to `issuer`.
    pub(crate) fn may_belong_to(&self, issuer: &str) -> bool {
        self.known_issuer().is_none_or(|own| own == issuer)
    }

    /// Whether a refresh has to wait for a challenge, which leads to the metadata that says where to
    /// send it and what it may hold.
    pub(crate) fn needs_discovery(&self, server: &Url) -> bool {
        self.is_imported() || self.may_hold_key(server)
    }

    /// What the authorization server calls itself.
    pub(crate) fn own_name(&self) -> &str {
        self.settings.own_name(&self.issuer)
    }

    /// What is kept with no login: a registration, to be used again, or else whom the user's own
    /// client belongs to.
    pub(crate) fn only_client(self) -> Self {
        let secret = self
            .client
            .secret
            .filter(|_| self.client.dynamic && self.client.redirect_uri.is_some());
        Self {
            issuer_is_configured: false,
            resource: None,
            scopes: Scopes::default(),
            settings: Settings::default(),
            client: Client { secret, ..self.client },
            is_only_client: true,
            tokens: None,
            ..self
        }
    }

    /// The scopes that a further login must not lose. If none were asked for, the provider chose.
    pub(crate) fn held_scopes(&self) -> &Scopes {
        self.tokens
            .as_ref()
            .filter(|_| self.scopes.is_empty())
            .map_or(&self.scopes, |it| &it.scopes)
    }

    /// A stored account may have the server's whole URL as its `resource`, though nobody named it.
    pub(crate) fn may_hold_key(&self, server: &Url) -> bool {
        let whole = urls::without_fragment(server);
        !self.resource_is_checked
            && self.resource.as_ref().is_some_and(|resource| resource.expose() == whole)
            && urls::without_keys(server) != whole
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Client {
    pub(crate) id: String,
    pub(crate) secret: Option<Secret>,
    pub(crate) auth_method: AuthMethod,
    /// The client registered itself, and so can do that again.
    pub(crate) dynamic: bool,
    pub(crate) redirect_uri: Option<String>,
    /// When the registration ends, in Unix seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) expires_at: Option<u64>,
    /// A login page was shown for this registration, and no redirect has come from it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) is_doubted: bool,
}

impl Client {
    pub(crate) fn new(id: String, secret: Option<Secret>, auth_method: AuthMethod) -> Self {
        let (redirect_uri, expires_at) = (None, None);
        Self {
            id,
            secret,
            auth_method,
            dynamic: false,
            redirect_uri,
            expires_at,
            is_doubted: false,
        }
    }

    /// Whether nothing speaks against a further login with this registration.
    pub(crate) fn may_stand(&self, unix_time: Duration) -> bool {
        // It has to outlast the login.
        const MARGIN: u64 = 600;
        !self.is_doubted && self.expires_at.is_none_or(|at| unix_time.as_secs() + MARGIN < at)
    }

    /// How it proves who it is, given the user's choice of how a secret is sent.
    pub(crate) fn method(&self, chosen: Option<ClientAuth>) -> AuthMethod {
        let uses_secret = self.secret.is_some() && self.auth_method != AuthMethod::PrivateKeyJwt;
        chosen.filter(|_| uses_secret).map_or(self.auth_method, Into::into)
    }

    /// A key is never stored, so a run that wasn't given it can't act as this client.
    pub(crate) fn can_authenticate(&self, config: &OAuthConfig) -> bool {
        self.auth_method != AuthMethod::PrivateKeyJwt || config.client_key.is_some()
    }
}

/// How the client proves who it is at the token endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AuthMethod {
    None,
    ClientSecretBasic,
    ClientSecretPost,
    PrivateKeyJwt,
}

impl AuthMethod {
    /// RFC 7591, section 2.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::ClientSecretBasic => "client_secret_basic",
            Self::ClientSecretPost => "client_secret_post",
            Self::PrivateKeyJwt => "private_key_jwt",
        }
    }
}

impl From<ClientAuth> for AuthMethod {
    fn from(chosen: ClientAuth) -> Self {
        match chosen {
            ClientAuth::Basic => Self::ClientSecretBasic,
            ClientAuth::Post => Self::ClientSecretPost,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tokens {
    pub(crate) access: Secret,
    pub(crate) refresh: Option<Secret>,
    pub(crate) scopes: Scopes,
    /// When to replace the access token, a little before it expires, in Unix seconds.
    pub(crate) renew_at: Option<u64>,
    /// The thumbprint of the DPoP key, if the access token is bound to one.
    pub(crate) key: Option<String>,
}

impl Tokens {
    /// How long until renewal: zero if it is due, and `None` if the provider didn't say.
    pub(crate) fn time_left(&self, unix_time: Duration) -> Option<Duration> {
        self.renew_at.map(|at| Duration::from_secs(at).saturating_sub(unix_time))
    }

    pub(crate) fn is_due(&self, unix_time: Duration) -> bool {
        self.time_left(unix_time) == Some(Duration::ZERO)
    }
}

#[derive(Serialize, Deserialize)]
struct Stored<A> {
    version: u64,
    account: A,
}

#[derive(Deserialize)]
struct Version {
    version: u64,
}

impl Record {
    /// Whether it holds tokens, and not only what is left of a login that was revoked.
    pub fn has_tokens(&self) -> bool {
        self.0.tokens.is_some()
    }

    /// What a log-out leaves of it: no token, setting or secret of the user's. It keeps a client that
    /// registered itself, for the next login, and which issuer any other client belongs to.
    #[must_use]
    pub fn logged_out(&self) -> Self {
        Self(Box::new(self.0.clone().only_client()))
    }

    /// The stored form: JSON with a format version. It holds secrets in the clear.
    pub fn encode(&self) -> String {
        serde_json::to_string_pretty(&Stored { version: VERSION, account: &self.0 })
            .expect("a record has only strings for keys")
    }

    /// Reads the stored form.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if it is damaged, or of a format version that is not known.
    pub fn decode(stored: &[u8]) -> Result<Self, Error> {
        let stored = stored.strip_prefix("\u{feff}".as_bytes()).unwrap_or(stored);
        // serde's own message would quote the values, which are secret.
        let damaged = |cause: serde_json::Error| {
            let (line, column) = (cause.line(), cause.column());
            let message = format!("the record is damaged at line {line}, column {column}");
            Error::new(ErrorKind::InvalidInput, message)
        };
        let Version { version } = serde_json::from_slice(stored).map_err(damaged)?;
        if version != VERSION {
            let message =
                format!("the record has format version {version}; only {VERSION} is known");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        serde_json::from_slice(stored).map(|Stored { account, .. }| Self(account)).map_err(damaged)
    }
}
