//! Making a connection: TCP, then a proxy's tunnel, then TLS.

use std::future::poll_fn;
use std::net::IpAddr;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;

use mcp_sansio::{Channel, Error, Url};

use super::descriptors::wait_for_turn;
use super::network::Network;
use super::proxy::Proxy;
use super::request::{self, host_and_port};
use super::response::Decoder;
use super::socket::{self, Socket};
use super::tcp::{self, Connect, HEAD_START, Resolver};
use crate::reactor::transfer;
use crate::sync::lock;

/// Says whether a request may go to an address, given the server's own.
pub(crate) type AddressRule = fn(&[IpAddr], IpAddr) -> Result<(), Error>;

pub(super) struct Connection {
    pub(super) socket: Box<dyn Socket>,
    pub(super) origin: Url,
    pub(super) encrypted: bool,
    /// It was made under an [`AddressRule`].
    pub(super) checked: bool,
    /// The proxy at the other end, if it reads each request rather than carry a tunnel.
    pub(super) forwarder: Option<Arc<Proxy>>,
}

pub(super) struct Dialer {
    connect: Box<Connect>,
    pub(super) network: Arc<Network>,
    server: Option<Url>,
    resolver: Resolver,
}

impl Dialer {
    pub(super) fn new(network: Arc<Network>, server: Option<Url>) -> Self {
        let connect = Box::new(|address| Box::pin(socket::connect(address)) as _);
        Self { connect, network, server, resolver: Resolver::system() }
    }

    pub(super) async fn dial(
        self: Arc<Self>,
        origin: Url,
        rule: Option<AddressRule>,
    ) -> Result<Connection, String> {
        let (target, checked) = (host_and_port(&origin), rule.is_some());
        let proxy = self.network.proxy.for_url(&origin)?;
        #[cfg(feature = "tls")]
        if origin.is_https() || proxy.as_ref().is_some_and(|proxy| proxy.url.is_https()) {
            let loaded = wait_for_turn(super::tls::load_roots).await;
            loaded.map_err(|error| format!("could not load the root certificates: {error}"))?;
        }
        let Some(proxy) = proxy else {
            let mut addresses = self.resolve(&origin, &target).await?;
            if let Some(rule) = rule {
                let (server, mut refusal) = (self.server_addresses().await, None);
                addresses
                    .retain(|&it| rule(&server, it).map_err(|why| refusal = Some(why)).is_ok());
                if let Some(refusal) = refusal.filter(|_| addresses.is_empty()) {
                    return Err(refusal.message().into());
                }
            }
            let socket = self.reach(&origin, addresses.clone(), &target).await?;
            if !checked && self.is_server(&origin) {
                *lock(&self.network.server_addresses) = addresses;
            }
            let encrypted = origin.is_https();
            return Ok(Connection { socket, origin, encrypted, checked, forwarder: None });
        };
        self.vet(&origin, rule).await?;
        let name = format!("the proxy {}", host_and_port(&proxy.url));
        let addresses = self.resolve(&proxy.url, &name).await?;
        let mut socket = self.reach(&proxy.url, addresses, &name).await?;
        if !origin.is_https() {
            let encrypted = proxy.url.is_https();
            return Ok(Connection { socket, origin, encrypted, checked, forwarder: Some(proxy) });
        }
        let tunnel = tunnel(&mut *socket, &origin, &proxy).await;
        tunnel.map_err(|cause| format!("{name} gave no tunnel to {target}: {cause}"))?;
        let socket = self.secure(socket, &origin, &target).await?;
        Ok(Connection { socket, origin, encrypted: true, checked, forwarder: None })
    }

    pub(super) fn is_server(&self, url: &Url) -> bool {
        self.server.as_ref().is_some_and(|server| server.same_origin(url))
    }

    /// For a request whose address another picks, such as a proxy, so that all must pass. A name that
    /// only the other can resolve is left to its own rules.
    pub(super) async fn vet(&self, url: &Url, rule: Option<AddressRule>) -> Result<(), String> {
        let Some(rule) = rule else { return Ok(()) };
        let Ok(addresses) = self.resolve(url, "").await else { return Ok(()) };
        let server = self.server_addresses().await;
        addresses.iter().try_for_each(|&it| rule(&server, it)).map_err(|why| why.message().into())
    }

    /// Where the session last reached the server, or else where it would. Empty if that is unknown.
    async fn server_addresses(&self) -> Vec<IpAddr> {
        let reached = lock(&self.network.server_addresses).clone();
        match &self.server {
            Some(server) if reached.is_empty() => {
                self.resolver.resolve(server.host()).await.unwrap_or_default()
            }
            _ => reached,
        }
    }

    async fn resolve(&self, url: &Url, name: &str) -> Result<Vec<IpAddr>, String> {
        let addresses = wait_for_turn(|| self.resolver.resolve(url.host())).await;
        addresses.map_err(|error| format!("could not resolve {name}: {error}"))
    }

    async fn reach(
        &self,
        url: &Url,
        addresses: Vec<IpAddr>,
        name: &str,
    ) -> Result<Box<dyn Socket>, String> {
        let race = || tcp::race(&*self.connect, HEAD_START, addresses.clone(), url.port());
        let socket = wait_for_turn(race).await;
        let socket = socket.map_err(|error| format!("could not connect to {name}: {error}"))?;
        if url.is_https() { self.secure(socket, url, name).await } else { Ok(socket) }
    }

    #[cfg(feature = "tls")]
    async fn secure(
        &self,
        socket: Box<dyn Socket>,
        url: &Url,
        name: &str,
    ) -> Result<Box<dyn Socket>, String> {
        let socket = self.network.tls.handshake(socket, url.host()).await;
        socket.map_err(|cause| format!("the TLS handshake with {name} failed: {cause}"))
    }

    #[cfg(not(feature = "tls"))]
    async fn secure(
        &self,
        _: Box<dyn Socket>,
        _: &Url,
        name: &str,
    ) -> Result<Box<dyn Socket>, String> {
        Err(format!("{name} needs TLS, and this program was built without the feature \"tls\""))
    }
}

async fn tunnel(socket: &mut dyn Socket, origin: &Url, proxy: &Proxy) -> Result<(), String> {
    let mut request = request::connect(origin, proxy);
    let mut decoder = Decoder::new(Channel::from(0));
    let written = poll_fn(|cx| request.poll(Pin::new(&mut *socket), cx)).await;
    written.map_err(|error| decoder.broken(&error))?;
    // In TLS the client speaks first, so nothing of the tunnel's is read along with the head.
    let mut head = |bytes: &[u8]| match (decoder.feed(bytes, &mut Vec::new()), decoder.status()) {
        (_, Some(status)) => ControlFlow::Break(Ok(status)),
        (Err(flaw), None) => ControlFlow::Break(Err(flaw)),
        (Ok(()), None) => ControlFlow::Continue(()),
    };
    let read = poll_fn(|cx| transfer::poll_read(Pin::new(&mut *socket), cx, &mut head)).await;
    match read.map_err(|error| decoder.broken(&error))?.transpose()? {
        Some(200..300) => Ok(()),
        Some(407) => Err("it wants credentials, or refused the ones it got (HTTP 407)".into()),
        Some(status) => Err(format!("it answered HTTP {status}")),
        None => decoder.close(),
    }
}

#[cfg(all(test, feature = "oauth"))]
mod tests;
