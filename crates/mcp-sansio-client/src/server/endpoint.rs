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
}

impl Endpoint {
    pub(super) fn config(&self) -> Result<Config, Error> {
        let config = Config::http(self.url.clone(), self.transport).max_http_calls(max_calls());
        self.headers().try_fold(config, |config, (name, value)| config.header(name, value))
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = &(String, String)> {
        self.headers.iter().chain(&self.authorization)
    }
}
