//! Making a connection: TCP, then a proxy's tunnel, then TLS.

use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;

use mcp_sansio::{Channel, Url};

use super::Network;
use super::proxy::Proxy;
use super::request::{self, host_and_port};
use super::response::Decoder;
use super::tcp::{self, Resolver};
use crate::channels::transfer;
use crate::io::{Io, Socket};

pub(super) struct Connection {
    pub(super) socket: Box<dyn Socket>,
    pub(super) origin: Url,
    pub(super) encrypted: bool,
    /// The proxy at the other end, if it reads each request rather than carry a tunnel.
    pub(super) forwarder: Option<Arc<Proxy>>,
}

pub(super) struct Dialer {
    io: Arc<dyn Io>,
    network: Arc<Network>,
    resolver: Resolver,
}

impl Dialer {
    pub(super) fn new(io: Arc<dyn Io>, network: Arc<Network>) -> Self {
        Self { io, network, resolver: Resolver::default() }
    }

    pub(super) async fn dial(self: Arc<Self>, origin: Url) -> Result<Connection, String> {
        let Some(proxy) = self.network.proxy.for_url(&origin)? else {
            let socket = self.reach(&origin, &host_and_port(&origin)).await?;
            return Ok(Connection {
                socket,
                encrypted: origin.is_https(),
                origin,
                forwarder: None,
            });
        };
        let name = format!("the proxy {}", host_and_port(&proxy.url));
        let mut socket = self.reach(&proxy.url, &name).await?;
        if !origin.is_https() {
            let encrypted = proxy.url.is_https();
            return Ok(Connection { socket, origin, encrypted, forwarder: Some(proxy) });
        }
        let target = host_and_port(&origin);
        let tunnel = tunnel(&mut *socket, &origin, &proxy).await;
        tunnel.map_err(|cause| format!("{name} gave no tunnel to {target}: {cause}"))?;
        let socket = self.secure(socket, &origin, &target).await?;
        Ok(Connection { socket, origin, encrypted: true, forwarder: None })
    }

    async fn reach(&self, url: &Url, name: &str) -> Result<Box<dyn Socket>, String> {
        let addresses = self.resolver.resolve(url.host()).await;
        let addresses = addresses.map_err(|error| format!("could not resolve {name}: {error}"))?;
        let socket = tcp::race(&*self.io, addresses, url.port()).await;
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
