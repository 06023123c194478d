//! Connections that wait for another request.

use std::sync::Arc;

use mcp_sansio::{Instant, Url};

use super::descriptors::{self, Spare};
use super::dial::Connection;
use crate::sync::{Mutex, lock};

const MAX_IDLE: usize = 128;

#[derive(Default)]
pub(super) struct Pool {
    /// Shared, so that a session which has run out of descriptors can close these.
    idle: Arc<Mutex<Idle>>,
    /// May be early, since taking a connection leaves it as it is.
    next_expiry: Option<Instant>,
}

#[derive(Default)]
struct Idle {
    /// Each with its expiry, the latest to be used last.
    connections: Vec<(Connection, Instant)>,
    is_offered: bool,
}

impl Pool {
    /// The warmest connection to `url`'s origin that the server has not closed.
    ///
    /// This is the only moment at which a stale one can be passed over. Once a byte of a request is
    /// written the call may have run, and only the core may decide to send it again.
    pub(super) fn take(&mut self, url: &Url, checked: bool) -> Option<Connection> {
        let fits = |idle: &Connection| idle.checked == checked && idle.origin.same_origin(url);
        let idle = &mut lock(&self.idle).connections;
        loop {
            let (connection, _) = idle.remove(idle.iter().rposition(|(idle, _)| fits(idle))?);
            if connection.socket.is_quiet() {
                return Some(connection);
            }
        }
    }

    pub(super) fn put(&mut self, connection: Connection, expiry: Instant) {
        let idle = &mut *lock(&self.idle);
        if idle.connections.len() == MAX_IDLE {
            idle.connections.remove(0);
        }
        idle.connections.push((connection, expiry));
        if !std::mem::replace(&mut idle.is_offered, true) {
            descriptors::offer(&self.idle);
        }
        self.next_expiry = Some(self.next_expiry.map_or(expiry, |next| next.min(expiry)));
    }

    pub(super) fn expire(&mut self, now: Instant) {
        if self.next_expiry.is_some_and(|next| next <= now) {
            let idle = &mut lock(&self.idle).connections;
            idle.retain(|&(_, expiry)| now < expiry);
            idle.shrink_to_fit();
            self.next_expiry = idle.iter().map(|&(_, expiry)| expiry).min();
        }
    }

    pub(super) fn next_expiry(&self) -> Option<Instant> {
        self.next_expiry
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        descriptors::withdraw(&self.idle);
    }
}

impl Spare for Mutex<Idle> {
    fn close(&self) {
        *lock(self) = Idle::default();
    }
}
