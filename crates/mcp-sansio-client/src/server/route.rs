//! A server, and the three kinds of route to one.

use std::fmt;
use std::sync::Arc;

use mcp_sansio::{Action, Channel, Config, Error, ErrorKind, Input};

#[cfg(feature = "http")]
use super::endpoint::Endpoint;
use super::program::Program;
use crate::io::Executor;
use crate::reactor::Bell;

/// Starts the task that opens the user's streams for one channel. It rings the bell when it has inputs.
pub(crate) type StartTask = dyn Fn(Channel, Bell, Option<Arc<dyn Executor>>) -> Result<Box<dyn Remote>, String>
    + Send
    + Sync;

/// The session's end of that task, which ends when this is dropped.
pub(crate) trait Remote: Send {
    fn perform(&self, action: Action);

    /// Appends what has come of the actions.
    fn poll(&mut self, inputs: &mut Vec<Input>);
}

/// How to reach a server: a command to launch, a URL, or an adapter's `streams` or `messages`.
///
/// No method fails. The first mistake, such as a URL that isn't one, is the error of building the
/// client. `Debug` shows no argument, variable, header or path, since any can hold a secret.
#[derive(Clone)]
#[must_use]
pub struct Server {
    pub(crate) route: Result<Route, Error>,
}

#[derive(Clone)]
pub(crate) enum Route {
    Process(Program),
    /// The user's own, which the adapter's function of this `name` has made.
    Streams {
        name: &'static str,
        config: fn() -> Config,
        start: Arc<StartTask>,
    },
    #[cfg(feature = "http")]
    Http(Arc<Endpoint>),
}

impl Server {
    /// Whether messages pass through code that needs the user's runtime.
    pub(crate) fn has_async_code(&self) -> bool {
        match &self.route {
            Ok(Route::Streams { .. }) => true,
            #[cfg(feature = "http")]
            Ok(Route::Http(endpoint)) => endpoint.network.has_async_code(),
            _ => false,
        }
    }

    /// The session's starting configuration, or the first mistake.
    pub(crate) fn config(&self) -> Result<Config, Error> {
        match self.route.as_ref().map_err(Error::clone)? {
            Route::Process(program) => Ok(Config::stdio().secrets(&program.secrets())),
            Route::Streams { config, .. } => Ok(config()),
            #[cfg(feature = "http")]
            Route::Http(endpoint) => endpoint.config(),
        }
    }

    pub(super) fn change(self, change: impl FnOnce(&mut Route) -> Result<(), Error>) -> Self {
        Self { route: self.route.and_then(|mut route| change(&mut route).map(|()| route)) }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.route {
            Ok(Route::Process(program)) => write!(f, "Server({:?})", program.name),
            Ok(Route::Streams { name, .. }) => write!(f, "Server({name})"),
            #[cfg(feature = "http")]
            Ok(Route::Http(endpoint)) => write!(f, "Server({:?})", endpoint.url),
            Err(mistake) => write!(f, "Server(invalid: {mistake})"),
        }
    }
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
