//! The settings of a server that is at a URL.

use std::sync::Arc;

use mcp_sansio::{Config, Error, HttpTransport, Url};

use crate::http::{Network, max_calls};

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(super) url: Url,
    pub(super) transport: HttpTransport,
    pub(super) headers: Vec<(String, String)>,
    /// Apart from the others, since a request has only one (RFC 9110, section 11.6.2).
    pub(super) authorization: Option<(String, String)>,
    pub(super) network: Arc<Network>,
    /// The first that was made of the settings which only the built-in HTTP client has.
    pub(super) network_setting: Option<&'static str>,
}

impl Endpoint {
    pub(super) fn config(&self) -> Result<Config, Error> {
        let config = Config::http(self.url.clone(), self.transport).max_http_calls(max_calls());
        self.headers().try_fold(config, |config, (name, value)| config.header(name, value))
    }

    /// A setting that would be ignored may be what keeps a request safe.
    pub(super) fn check(&self) -> Result<(), String> {
        match self.network_setting.filter(|_| self.network.client.is_some()) {
            Some(setting) => Err(format!(
                "a server with its own HTTP client doesn't take {setting}; set that on the client"
            )),
            None => Ok(()),
        }
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = &(String, String)> {
        self.headers.iter().chain(&self.authorization)
    }
}
