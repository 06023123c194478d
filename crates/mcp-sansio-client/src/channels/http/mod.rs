//! HTTP/1.1: each request has a connection to itself, so that dropping it aborts at once.

mod background;
mod dial;
mod exchange;
mod pool;
mod proxy;
mod request;
mod response;
mod tcp;
#[cfg(feature = "tls")]
mod tls;

use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use mcp_sansio::{Channel, HttpRequest, Input, Instant, Url};

pub(crate) use self::dial::AddressRule;
use self::dial::Dialer;
use self::exchange::Exchange;
use self::pool::Pool;
pub(crate) use self::proxy::ProxyChoice;
use super::ready::Bell;
use crate::by_id::IdMap;
use crate::io::Io;

/// How connections are made, to the server and to any other origin.
#[derive(Clone, Default)]
pub(crate) struct Network {
    pub(crate) proxy: ProxyChoice,
    #[cfg(feature = "tls")]
    pub(crate) tls: tls::Tls,
    /// What the server's name stood for when it was last reached, which a later lookup may belie.
    server_addresses: Arc<Mutex<Vec<IpAddr>>>,
}

/// The exchanges under way, and the connections that earlier ones left open.
pub(super) struct Exchanges {
    dialer: Arc<Dialer>,
    pool: Pool,
    running: IdMap<Channel, (Bell, Exchange)>,
}

impl Exchanges {
    pub(super) fn new(io: Arc<dyn Io>, network: Arc<Network>, server: Option<Url>) -> Self {
        let dialer = Arc::new(Dialer::new(io, network, server));
        Self { dialer, pool: Pool::default(), running: IdMap::default() }
    }

    pub(super) fn begin(
        &mut self,
        channel: Channel,
        bell: Bell,
        request: HttpRequest,
        rule: Option<AddressRule>,
    ) {
        self.running.insert(channel, (bell, Exchange::New(request, rule)));
    }

    pub(super) fn abort(&mut self, channel: Channel) {
        self.running.remove(&channel);
        // An idle session must not keep the room that its busiest moment took.
        if self.running.is_empty() {
            self.running.shrink_to(2);
        }
    }

    pub(super) fn poll(&mut self, channel: Channel, now: Instant, inputs: &mut Vec<Input>) {
        let Some((bell, exchange)) = self.running.get_mut(&channel) else { return };
        let Some(cx) = bell.answer() else { return };
        let (dialer, pool) = (&self.dialer, &mut self.pool);
        exchange.poll(&mut exchange::Turn { channel, cx, now, dialer, pool, inputs });
    }

    pub(super) fn expire(&mut self, now: Instant) {
        self.pool.expire(now);
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        self.pool.next_expiry()
    }
}
