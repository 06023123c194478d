//! What is settled before a service starts.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use mcp_sansio::Json;
use mcp_sansio::server::{Endpoint, EndpointConfig, Protection};

use crate::diagnostics;
use crate::drive::{Hub, Reporter};
use crate::fit::Scalars;
use crate::host::{Fixtures, Handler, Host};
use crate::responder::{Responder, Verifier, start, start_check};

/// What a [`Service`](crate::Service) is [made with](crate::Service::with), if the defaults won't do.
///
/// ```
/// use mcp_sansio_server::model::Implementation;
/// use mcp_sansio_server::{Denial, EndpointConfig, Principal, Protection, Service, Setup};
///
/// # let look_up = |_: &str| Some("ann");
/// let config = EndpointConfig::new(Implementation::new("notes", "1.0")).max_sessions(100);
/// let service = Service::with(Setup::new(config).protect(Protection::keys(), move |key: String| {
///     look_up(&key).map(Principal::new).ok_or(Denial::InvalidToken("the key is unknown".into()))
/// }));
/// ```
#[must_use]
pub struct Setup {
    config: EndpointConfig,
    fixtures: Fixtures,
    reporter: Reporter,
}

impl Setup {
    /// With the server's name, keys and limits.
    pub fn new(config: EndpointConfig) -> Self {
        Self { config, fixtures: Fixtures::default(), reporter: Box::new(diagnostics::to_stderr) }
    }

    /// Gives handlers a value, which they [find by its type](crate::Context::shared).
    pub fn share(mut self, value: impl Send + Sync + 'static) -> Self {
        self.fixtures.shared.push(Arc::new(value));
        self
    }

    /// Makes every HTTP request need a bearer token that `verifier` takes.
    pub fn protect<S: 'static>(
        mut self,
        protection: Protection,
        verifier: impl Verifier<S>,
    ) -> Self {
        self.fixtures.verifier = Some(start_check(verifier));
        Self { config: self.config.protect(protection), ..self }
    }

    /// Takes every request and notification that nothing else does, as a gateway needs. Its
    /// [`Context`](crate::Context) has the method and the parameters. For those that it doesn't know
    /// either, it gives [`Outcome::NotFound`](crate::Outcome::NotFound).
    pub fn fallback<S: 'static>(mut self, handler: impl Responder<Json, S>) -> Self {
        self.fixtures.fallback =
            Some(Handler { start: start(handler, Scalars::Json, |_, _| ()), detaches: false });
        Self { config: self.config.fallback(true), ..self }
    }

    /// Hears of what was skipped or went wrong where no client could be told. It must not block. By
    /// default each is a line on stderr.
    pub fn on_diagnostic(self, hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { reporter: Box::new(hook), ..self }
    }

    pub(crate) fn start(self) -> Arc<Hub<Host>> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("the system gives no random bytes");
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let endpoint = Endpoint::new(self.config, seed, unix_time);
        Hub::start(self.reporter, |hub| Host::new(endpoint, self.fixtures, hub))
            .expect("the system starts no thread")
    }
}

impl From<EndpointConfig> for Setup {
    fn from(config: EndpointConfig) -> Self {
        Self::new(config)
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setup").field("config", &self.config).finish_non_exhaustive()
    }
}
