//! Who the client is, how it gets tokens, and its limits.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use core::time::Duration;

use mcp_sansio::Url;
use once_cell::race::OnceBox;

use crate::Signer;
use crate::settings::{ClientAuth, Resource, Settings};
use crate::text::Secret;

/// How an [`Authorizer`](crate::Authorizer) gets tokens. The default suits most hosted servers: the
/// client registers itself, and a person logs in when the server asks.
///
/// The client, the scopes and the settings for a provider's departures are stored with a login, and
/// hold for as long as it has that provider. So is the [`issuer`](Self::issuer), which holds until a
/// log-out. A setting that is made here overrides the stored one.
#[derive(Clone, Debug)]
#[must_use]
pub struct OAuthConfig {
    pub(crate) flow: Flow,
    pub(crate) prompt: LoginPrompt,
    pub(crate) client_name: String,
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret: Option<Secret>,
    /// The issuer that the secret was first meant for, by this config or any clone of it.
    secret_issuer: Arc<OnceBox<String>>,
    pub(crate) client_key: Option<Arc<dyn Signer>>,
    pub(crate) client_metadata_url: Option<Url>,
    pub(crate) dpop_key: Option<Arc<dyn Signer>>,
    pub(crate) issuer: Option<String>,
    /// The only issuer that may use the alias in `settings`, if the user named one.
    pub(crate) aliased_issuer: Option<String>,
    pub(crate) settings: Settings,
    pub(crate) step_timeout: Duration,
    pub(crate) max_reply_bytes: usize,
    pub(crate) store_interval: Option<Duration>,
}

/// What the client trades for a token.
#[derive(Clone, Debug)]
pub(crate) enum Flow {
    Login,
    ClientCredentials,
    Enterprise(IdentityProvider),
    #[cfg(feature = "workload-identity")]
    Workload,
}

/// When a person is asked to log in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoginPrompt {
    /// When the server asks for a token and no stored or refreshed one will do.
    #[default]
    WhenNeeded,
    /// Never. A call that needs a login fails as unauthorized.
    Never,
    /// Before the first request, whatever is stored, and afterwards when needed. A server that
    /// publishes no metadata at the well-known URLs still has to ask first. This first login goes
    /// on if its caller gives up, until the session's login timeout or its close.
    AtOnce,
}

/// An organisation's identity provider, which vouches for its users to authorization servers.
#[derive(Clone, Debug)]
#[must_use]
pub struct IdentityProvider {
    pub(crate) token_endpoint: Url,
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<Secret>,
}

impl IdentityProvider {
    /// The provider with this token endpoint, which knows the client by `client_id`.
    pub fn new(token_endpoint: Url, client_id: impl Into<String>) -> Self {
        Self { token_endpoint, client_id: client_id.into(), client_secret: None }
    }

    /// The client's secret at the identity provider.
    pub fn client_secret(mut self, secret: impl Into<String>) -> Self {
        self.client_secret = Some(Secret::new(secret));
        self
    }
}

impl Default for OAuthConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl OAuthConfig {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            flow: Flow::Login,
            prompt: LoginPrompt::default(),
            client_name: "mcp-sansio".into(),
            client_id: None,
            client_secret: None,
            secret_issuer: Arc::default(),
            client_key: None,
            client_metadata_url: None,
            dpop_key: None,
            issuer: None,
            aliased_issuer: None,
            settings: Settings::default(),
            step_timeout: Duration::from_secs(30),
            max_reply_bytes: 1 << 20,
            store_interval: Some(Duration::from_secs(5)),
        }
    }

    /// Says when a person is asked to log in.
    pub fn prompt(mut self, prompt: LoginPrompt) -> Self {
        self.prompt = prompt;
        self
    }

    /// The name under which the client registers itself, which the login page shows.
    pub fn client_name(mut self, name: impl Into<String>) -> Self {
        self.client_name = name.into();
        self
    }

    /// Uses a client that was registered beforehand. It is only ever shown to one authorization
    /// server: the [`issuer`](Self::issuer), or else the first that the server names.
    pub fn client_id(mut self, id: impl Into<String>) -> Self {
        self.client_id = Some(id.into());
        self
    }

    /// The secret of the [`client_id`](Self::client_id). With no [`issuer`](Self::issuer), it is
    /// bound to the first that a server names, for this config and all its clones.
    pub fn client_secret(mut self, secret: impl Into<String>) -> Self {
        (self.client_secret, self.secret_issuer) = (Some(Secret::new(secret)), Arc::default());
        self
    }

    /// Sends the client's secret in this way, whatever the provider lists.
    pub fn client_auth(mut self, way: ClientAuth) -> Self {
        self.settings.client_auth = Some(way);
        self
    }

    /// Proves the client's identity with a signature (`private_key_jwt`), in place of a secret.
    pub fn client_key(mut self, key: impl Signer + 'static) -> Self {
        self.client_key = Some(Arc::new(key));
        self
    }

    /// The URL of the client's metadata document. It is the client's id at every authorization
    /// server that supports such documents.
    pub fn client_metadata_url(mut self, url: Url) -> Self {
        self.client_metadata_url = Some(url);
        self
    }

    /// Acts for the client itself, with no person: the client credentials grant. Needs a
    /// [`client_id`](Self::client_id), with a secret or a key.
    pub fn client_credentials(mut self) -> Self {
        self.flow = Flow::ClientCredentials;
        self
    }

    /// Trades the user's ID token for access, with no login: enterprise-managed authorization.
    /// Opts in to [`OAuthAction::Assertion`](crate::OAuthAction::Assertion).
    pub fn enterprise(mut self, provider: IdentityProvider) -> Self {
        self.flow = Flow::Enterprise(provider);
        self
    }

    /// Trades a JWT from the workload's platform for access (RFC 7523). Opts in to
    /// [`OAuthAction::Assertion`](crate::OAuthAction::Assertion).
    #[cfg(feature = "workload-identity")]
    pub fn workload_identity(mut self) -> Self {
        self.flow = Flow::Workload;
        self
    }

    /// Asks for tokens that are of no use without `key` (RFC 9449). The key is never stored, so
    /// stored tokens serve a later run only if it brings the same key.
    #[cfg(feature = "dpop")]
    pub fn dpop(mut self, key: impl Signer + 'static) -> Self {
        self.dpop_key = Some(Arc::new(key));
        self
    }

    /// Asks for these scopes, in place of all that the server lists. Scopes that the server demands
    /// in a challenge are still added.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.settings.scopes = Some(scopes.into_iter().collect());
        self
    }

    /// Deals only with the authorization server that has this issuer, whatever the server names.
    /// It and its endpoints may be at any address, and a stored login remembers that.
    pub fn issuer(mut self, issuer: impl Into<String>) -> Self {
        self.issuer = Some(issuer.into());
        self
    }

    /// Lets the authorization server that is named as `issuer` call itself `alias`.
    pub fn issuer_alias(mut self, issuer: impl Into<String>, alias: impl Into<String>) -> Self {
        (self.aliased_issuer, self.settings.issuer_alias) =
            (Some(issuer.into()), Some(alias.into()));
        self
    }

    /// Like [`issuer_alias`](Self::issuer_alias), for whichever authorization server is named.
    pub fn accept_issuer(mut self, alias: impl Into<String>) -> Self {
        (self.aliased_issuer, self.settings.issuer_alias) = (None, Some(alias.into()));
        self
    }

    /// Logs in with PKCE's `S256` though the provider's metadata is silent about PKCE.
    pub fn assume_pkce(mut self) -> Self {
        self.settings.assume_pkce = true;
        self
    }

    /// Adds a parameter to the authorization request, or to the token request of a flow with no
    /// login. It replaces one of the client's own, and an empty value leaves that out.
    ///
    /// Those that protect a login, such as `state`, `redirect_uri` and PKCE's, can't be set: every
    /// call would fail as [`InvalidInput`](mcp_sansio::ErrorKind::InvalidInput).
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.parameters.insert(name.into(), Secret::new(value));
        self
    }

    /// Looks for the server's metadata (RFC 9728) at this URL, before the well-known ones. It is for
    /// logging in [at once](LoginPrompt::AtOnce) where only a challenge would say so.
    pub fn resource_metadata(mut self, url: impl Into<String>) -> Self {
        self.settings.resource_metadata = Some(Secret::new(url));
        self
    }

    /// Sends this as the `resource` parameter, and accepts it in the server's metadata.
    pub fn resource(mut self, resource: impl Into<String>) -> Self {
        self.settings.resource = Some(Resource::Fixed(Secret::new(resource)));
        self
    }

    /// Sends no `resource` parameter, for providers that refuse it.
    pub fn omit_resource(mut self) -> Self {
        self.settings.resource = Some(Resource::Omitted);
        self
    }

    /// Limits each HTTP exchange and each use of the store. 30 s by default. The wait for the
    /// store's lock may be three times as long, and a login lasts until it is cancelled.
    pub fn step_timeout(mut self, limit: Duration) -> Self {
        self.step_timeout = limit;
        self
    }

    /// Limits the body of each reply. 1 MiB by default.
    pub fn max_reply_bytes(mut self, limit: usize) -> Self {
        self.max_reply_bytes = limit;
        self
    }

    /// How long a stored token is used before the next request reads the store again, and so learns
    /// of a log-out by another process. 5 s by default, and at least 1 s. With `None`, the store is
    /// read only when the token is due or refused.
    pub fn store_interval(mut self, interval: impl Into<Option<Duration>>) -> Self {
        self.store_interval = interval.into();
        self
    }

    /// Makes a session ask for credentials, and declare the extension that is in use, if any.
    pub fn prepare(&self, session: mcp_sansio::Config) -> mcp_sansio::Config {
        let session = session.authorization(true);
        let extension = match self.flow {
            Flow::ClientCredentials => "io.modelcontextprotocol/oauth-client-credentials",
            Flow::Enterprise(_) => "io.modelcontextprotocol/enterprise-managed-authorization",
            _ => return session,
        };
        session.extension(extension, serde_json::json!({}))
    }

    /// Whether tokens stand for a person's login, and so are worth storing.
    pub(crate) fn logs_in(&self) -> bool {
        matches!(self.flow, Flow::Login)
    }

    /// Binds the secret to `issuer`, unless it is bound or the user has said whose it is.
    pub(crate) fn bind_secret(&self, issuer: &str) {
        if self.client_secret.is_some() && self.issuer.is_none() {
            self.secret_issuer.get_or_init(|| Box::new(issuer.into()));
        }
    }

    pub(crate) fn secret_issuer(&self) -> Option<&str> {
        self.secret_issuer.get().filter(|_| self.issuer.is_none()).map(String::as_str)
    }
}
