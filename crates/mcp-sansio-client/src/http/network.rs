//! The settings of a server's connections.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use super::proxy::ProxyChoice;

/// How connections are made, to the server and to any other origin.
#[derive(Clone, Default)]
pub(crate) struct Network {
    pub(crate) proxy: ProxyChoice,
    #[cfg(feature = "tls")]
    pub(crate) tls: super::tls::Tls,
    /// What the server's name stood for when it was last reached, which a later lookup may belie.
    pub(super) server_addresses: Arc<Mutex<Vec<IpAddr>>>,
}
