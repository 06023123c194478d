//! How a client gets tokens, and where it keeps them.

use std::fmt;
use std::sync::Arc;

use mcp_sansio::{Error, ErrorKind, Url};

use super::login::Login;
use super::paste;
use crate::auth::{IdentityProvider, MemoryStore, OAuthConfig, TokenStore};
use crate::{HandlerError, Server};

type OnLogin = dyn Fn(Login) -> Result<(), HandlerError> + Send + Sync;
pub(super) type OnErrand = dyn Fn(&str) + Send + Sync;
type GetAssertion = dyn Fn(&str) -> Result<String, HandlerError> + Send + Sync;

/// How a client gets OAuth tokens. Pass it to [`Builder::oauth`](crate::Builder::oauth).
///
/// By default, when the server asks for a token, the client registers itself, opens the system's
/// browser, receives the redirect on a free loopback port, and keeps the tokens in memory. Clones
/// share the store. Each hook runs on a thread of its own, and may block.
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    pub(super) config: OAuthConfig,
    pub(super) store: Arc<dyn TokenStore>,
    pub(super) redirect_uri: Option<String>,
    pub(super) on_login: Arc<OnLogin>,
    pub(super) get_assertion: Arc<GetAssertion>,
    pub(super) on_errand: Option<Arc<OnErrand>>,
}

impl OAuth {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            config: OAuthConfig::new(),
            store: Arc::new(MemoryStore::default()),
            redirect_uri: None,
            on_login: Arc::new(|login| Ok(login.open_browser()?)),
            get_assertion: Arc::new(|_| {
                Err("none is set: choose the flow on `OAuth` itself".into())
            }),
            on_errand: None,
        }
    }

    /// Changes the client's identity, its scopes, when it prompts, or the overrides and limits.
    pub fn configure(mut self, change: impl FnOnce(OAuthConfig) -> OAuthConfig) -> Self {
        self.config = change(self.config);
        self
    }

    /// Keeps tokens in `store`, such as a [`FileStore`](crate::auth::FileStore).
    pub fn store(mut self, store: impl TokenStore) -> Self {
        self.store = Arc::new(store);
        self
    }

    /// Has logins redirect to `uri`, as a client that was registered beforehand must. If it is
    /// `http` on loopback, the client listens there. Any other is for [`Login::finish`].
    pub fn redirect_uri(mut self, uri: impl Into<String>) -> Self {
        self.redirect_uri = Some(uri.into());
        self
    }

    /// Gives each login to `hook`, and opens no browser. The hook may return before the login is
    /// over. If it fails, so does the login.
    pub fn on_login(
        mut self,
        hook: impl Fn(Login) -> Result<(), HandlerError> + Send + Sync + 'static,
    ) -> Self {
        self.on_login = Arc::new(hook);
        self
    }

    /// Gives `hook` the exchanges that belong to no session, as lines of a recording: those of
    /// [`log_out`](Self::log_out), [`revoke`](Self::revoke) and [`remedy_for`](Self::remedy_for). It runs on their
    /// caller's thread. A session's own are in that session's recording.
    pub fn record_errands(mut self, hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_errand = Some(Arc::new(hook));
        self
    }

    /// For a machine with no browser: prints the login page's address on stderr, and reads from
    /// stdin the address at which a browser elsewhere ends up.
    ///
    /// A read can't be interrupted, so a login that ends otherwise leaves one thread waiting for a
    /// line. That thread serves the next login.
    pub fn paste(self) -> Self {
        self.on_login(paste::ask)
    }

    /// Uses enterprise-managed authorization, with no login. `id_token` gives the user's current ID
    /// token from `provider`.
    pub fn enterprise(
        mut self,
        provider: IdentityProvider,
        id_token: impl Fn() -> Result<String, HandlerError> + Send + Sync + 'static,
    ) -> Self {
        self.get_assertion = Arc::new(move |_| id_token());
        self.configure(|config| config.enterprise(provider))
    }

    /// Acts as a workload, with no login. `jwt` is told the authorization server's issuer, and gives
    /// the platform's current JWT for that audience. Needs a `client_id`.
    #[cfg(feature = "workload-identity")]
    pub fn workload_identity(
        mut self,
        jwt: impl Fn(&str) -> Result<String, HandlerError> + Send + Sync + 'static,
    ) -> Self {
        self.get_assertion = Arc::new(jwt);
        self.configure(OAuthConfig::workload_identity)
    }
}

pub(super) fn url_of(server: &Server) -> Result<&Url, Error> {
    server.route.as_ref().map_err(Error::clone)?;
    let not_http = || Error::new(ErrorKind::InvalidInput, "only a server at a URL takes OAuth");
    server.as_url().ok_or_else(not_http)
}

impl Default for OAuth {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("config", &self.config).finish_non_exhaustive()
    }
}
