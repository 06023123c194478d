//! The settings of a server's connections.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use super::client::Perform;
use super::headers::HeaderHook;
use super::proxy::ProxyChoice;

/// How connections are made, to the server and to any other origin.
#[derive(Clone, Default)]
pub(crate) struct Network {
    pub(crate) proxy: ProxyChoice,
    #[cfg(feature = "tls")]
    pub(crate) tls: super::tls::Tls,
    /// It takes the place of the proxy and of TLS.
    pub(crate) client: Option<Arc<Perform>>,
    pub(crate) headers: Option<HeaderHook>,
    /// What the server's name stood for when it was last reached, which a later lookup may belie.
    pub(super) server_addresses: Arc<Mutex<Vec<IpAddr>>>,
}

impl Network {
    /// Whether a request needs any of the user's async code.
    pub(crate) fn has_async_code(&self) -> bool {
        self.client.is_some() || self.headers.is_some()
    }
}
