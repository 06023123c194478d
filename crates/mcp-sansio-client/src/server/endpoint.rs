//! The settings of a server that is at a URL.

use std::sync::Arc;

use mcp_sansio::{Config, Error, HttpTransport, Url};

use super::{Route, Server, invalid};

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) url: Url,
    transport: HttpTransport,
    headers: Vec<(String, String)>,
}

impl Endpoint {
    pub(super) fn config(&self) -> Result<Config, Error> {
        let config = Config::http(self.url.clone(), self.transport);
        self.headers.iter().try_fold(config, |config, (name, value)| config.header(name, value))
    }
}

impl Server {
    /// A server at an `http` or `https` URL.
    pub fn url(url: impl AsRef<str>) -> Self {
        let endpoint = |url| Endpoint { url, transport: HttpTransport::Auto, headers: Vec::new() };
        Self { route: url.as_ref().parse().map(|url| Route::Http(Arc::new(endpoint(url)))) }
    }

    /// Adds a header to every request to the server. Its value is treated as a secret.
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.endpoint("a header", |endpoint| {
            endpoint.headers.push((name.into(), value.into()));
            Ok(())
        })
    }

    /// Pins one of the two HTTP transports.
    pub fn transport(self, transport: HttpTransport) -> Self {
        self.endpoint("an HTTP transport", |endpoint| {
            endpoint.transport = transport;
            Ok(())
        })
    }

    /// The URL, if the server is at one.
    pub(crate) fn as_url(&self) -> Option<&Url> {
        match &self.route {
            Ok(Route::Http(endpoint)) => Some(&endpoint.url),
            _ => None,
        }
    }

    fn endpoint(
        self,
        setting: &str,
        change: impl FnOnce(&mut Endpoint) -> Result<(), Error>,
    ) -> Self {
        self.change(|route| match route {
            Route::Http(endpoint) => change(Arc::make_mut(endpoint)),
            _ => Err(invalid(format!("only a server at a URL takes {setting}"))),
        })
    }
}
