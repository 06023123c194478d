//! Connections that wait for another request.

use mcp_sansio::{Instant, Url};

use super::dial::Connection;

const MAX_IDLE: usize = 128;

#[derive(Default)]
pub(super) struct Pool {
    /// Each with its expiry, the latest to be used last.
    idle: Vec<(Connection, Instant)>,
    /// May be early, since taking a connection leaves it as it is.
    next_expiry: Option<Instant>,
}

impl Pool {
    /// The warmest connection to `url`'s origin that the server has not closed.
    ///
    /// This is the only moment at which a stale one can be passed over. Once a byte of a request is
    /// written the call may have run, and only the core may decide to send it again.
    pub(super) fn take(&mut self, url: &Url, checked: bool) -> Option<Connection> {
        let fits = |idle: &Connection| idle.checked == checked && idle.origin.same_origin(url);
        loop {
            let index = self.idle.iter().rposition(|(idle, _)| fits(idle))?;
            let (connection, _) = self.idle.remove(index);
            if connection.socket.is_quiet() {
                return Some(connection);
            }
        }
    }

    pub(super) fn put(&mut self, connection: Connection, expiry: Instant) {
        if self.idle.len() == MAX_IDLE {
            self.idle.remove(0);
        }
        self.idle.push((connection, expiry));
        self.next_expiry = Some(self.next_expiry.map_or(expiry, |next| next.min(expiry)));
    }

    pub(super) fn expire(&mut self, now: Instant) {
        if self.next_expiry.is_some_and(|next| next <= now) {
            self.idle.retain(|&(_, expiry)| now < expiry);
            self.idle.shrink_to_fit();
            self.next_expiry = self.idle.iter().map(|&(_, expiry)| expiry).min();
        }
    }

    pub(super) fn next_expiry(&self) -> Option<Instant> {
        self.next_expiry
    }
}
