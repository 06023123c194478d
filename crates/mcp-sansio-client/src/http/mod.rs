//! HTTP/1.1: each request has a connection to itself, so that dropping it aborts at once.

mod descriptors;
mod dial;
mod exchange;
mod network;
mod pool;
mod proxy;
mod request;
mod response;
mod socket;
mod tcp;
#[cfg(feature = "tls")]
mod tls;

use std::sync::Arc;

use mcp_sansio::{Channel, HttpRequest, Input, Instant, Url};

pub(crate) use self::descriptors::max_calls;
pub(crate) use self::dial::AddressRule;
use self::dial::Dialer;
use self::exchange::Exchange;
pub(crate) use self::network::Network;
use self::pool::Pool;
pub(crate) use self::proxy::ProxyChoice;
use crate::by_id::IdMap;
use crate::reactor::Bell;

/// The exchanges under way, and the connections that earlier ones left open.
pub(crate) struct Exchanges {
    dialer: Arc<Dialer>,
    pool: Pool,
    running: IdMap<Channel, (Bell, Exchange)>,
}

impl Exchanges {
    pub(crate) fn new(network: Arc<Network>, server: Option<Url>) -> Self {
        let dialer = Arc::new(Dialer::new(network, server));
        Self { dialer, pool: Pool::default(), running: IdMap::default() }
    }

    pub(crate) fn begin(
        &mut self,
        channel: Channel,
        bell: Bell,
        request: HttpRequest,
        rule: Option<AddressRule>,
    ) {
        self.running.insert(channel, (bell, Exchange::New(request, rule)));
    }

    pub(crate) fn abort(&mut self, channel: Channel) {
        self.running.remove(&channel);
    }

    pub(crate) fn poll(&mut self, channel: Channel, now: Instant, inputs: &mut Vec<Input>) {
        let Some((bell, exchange)) = self.running.get_mut(&channel) else { return };
        let Some(cx) = bell.answer() else { return };
        let (dialer, pool) = (&self.dialer, &mut self.pool);
        exchange.poll(&mut exchange::Scope { channel, cx, now, dialer, pool, inputs });
    }

    pub(crate) fn wake_all(&self) {
        self.running.values().for_each(|(bell, _)| bell.ring());
    }

    pub(crate) fn expire(&mut self, now: Instant) {
        self.pool.expire(now);
        // An idle session must not keep the room that its busiest moment took.
        if self.running.is_empty() && self.pool.next_expiry().is_none() {
            self.running.shrink_to(2);
        }
    }

    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        self.pool.next_expiry()
    }
}
