//! Who the client is, how it gets tokens, and its limits.

use alloc::string::String;
use alloc::sync::Arc;
use core::time::Duration;

use mcp_sansio::Url;

use crate::Signer;
use crate::scopes::Scopes;
use crate::text::Secret;

/// How an [`Authorizer`](crate::Authorizer) gets tokens. The default suits most hosted servers: the
/// client registers itself, and a person logs in when the server asks.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) flow: Flow,
    pub(crate) prompt: Prompt,
    pub(crate) client_name: String,
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret: Option<Secret>,
    pub(crate) client_key: Option<Arc<dyn Signer>>,
    pub(crate) client_metadata_url: Option<Url>,
    pub(crate) dpop_key: Option<Arc<dyn Signer>>,
    pub(crate) scopes: Option<Scopes>,
    pub(crate) issuer: Option<String>,
    pub(crate) issuer_alias: Option<(String, String)>,
    pub(crate) resource: Resource,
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

/// Where the `resource` parameter comes from.
#[derive(Clone, Debug)]
pub(crate) enum Resource {
    Discovered,
    Fixed(Secret),
    Omitted,
}

/// When a person is asked to log in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prompt {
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

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

impl Config {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            flow: Flow::Login,
            prompt: Prompt::default(),
            client_name: "mcp-sansio".into(),
            client_id: None,
            client_secret: None,
            client_key: None,
            client_metadata_url: None,
            dpop_key: None,
            scopes: None,
            issuer: None,
            issuer_alias: None,
            resource: Resource::Discovered,
            step_timeout: Duration::from_secs(30),
            max_reply_bytes: 1 << 20,
            store_interval: Some(Duration::from_secs(5)),
        }
    }

    /// Says when a person is asked to log in.
    pub fn prompt(mut self, prompt: Prompt) -> Self {
        self.prompt = prompt;
        self
    }

    /// The name under which the client registers itself, which the login page shows.
    pub fn client_name(mut self, name: impl Into<String>) -> Self {
        self.client_name = name.into();
        self
    }

    /// Uses a client that was registered beforehand. It is only ever shown to one authorization
    /// server: the [`issuer`](Self::issuer), or else the first that gives it a token.
    pub fn client_id(mut self, id: impl Into<String>) -> Self {
        self.client_id = Some(id.into());
        self
    }

    /// The secret of the [`client_id`](Self::client_id).
    pub fn client_secret(mut self, secret: impl Into<String>) -> Self {
        self.client_secret = Some(Secret::new(secret));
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
    /// Opts in to [`Action::Assertion`](crate::Action::Assertion).
    pub fn enterprise(mut self, provider: IdentityProvider) -> Self {
        self.flow = Flow::Enterprise(provider);
        self
    }

    /// Trades a JWT from the workload's platform for access (RFC 7523). Opts in to
    /// [`Action::Assertion`](crate::Action::Assertion).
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
        self.scopes = Some(scopes.into_iter().collect());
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
        self.issuer_alias = Some((issuer.into(), alias.into()));
        self
    }

    /// Sends this as the `resource` parameter, and accepts it in the server's metadata.
    pub fn resource(mut self, resource: impl Into<String>) -> Self {
        self.resource = Resource::Fixed(Secret::new(resource));
        self
    }

    /// Sends no `resource` parameter, for providers that refuse it.
    pub fn omit_resource(mut self) -> Self {
        self.resource = Resource::Omitted;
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

    /// What the authorization server that is named as `issuer` calls itself.
    pub(crate) fn own_name<'a>(&'a self, issuer: &'a str) -> &'a str {
        match &self.issuer_alias {
            Some((named, alias)) if named == issuer => alias,
            _ => issuer,
        }
    }
}
