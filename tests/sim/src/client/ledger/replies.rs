//! The replies that a server's requests are owed.

use std::time::Duration;

use mcp_sansio::Instant;

use super::{Ledger, Tag, require};

/// Enough for a few tries, and for one that is never acknowledged.
const RETRIES: Duration = Duration::from_secs(25);

pub(super) struct Owed {
    call: Tag,
    /// The call's request in which the server asked.
    wire_id: Option<u64>,
    since: Instant,
}

impl Ledger<'_> {
    /// The client has been given a request on behalf of a call.
    pub(crate) fn requested(&mut self, id: String, call: Tag) {
        let owed = Owed { call, wire_id: self.calls[call].wire_id, since: self.now };
        // The client may reply before it has the request's last newline.
        if self.last_replied.take_if(|replied| *replied == id).is_none() {
            self.owed.insert(id, owed);
        }
    }

    /// The reply has been written, or acknowledged.
    pub(crate) fn replied(&mut self, id: &str) {
        if self.owed.remove(id).is_none() {
            self.last_replied = Some(id.into());
        }
    }

    /// The server has stopped reading its pipe, which the client can tell only by a timeout.
    pub(crate) fn stopped_reading(&mut self) {
        self.owed.clear();
        self.forget_tasks();
    }

    /// The session that asked is gone. A task's call goes on without it.
    pub(crate) fn disconnected(&mut self) {
        self.owed.retain(|_, owed| !self.calls[owed.call].plan.what.is_task());
        self.forget_tasks();
    }

    /// The client can't reply while it waits for the host, or is kept from its I/O.
    pub(super) fn excuse_replies(&mut self) {
        self.owed.values_mut().for_each(|owed| owed.since = self.now);
        self.orphans.values_mut().flatten().for_each(|since| *since = self.now);
    }

    pub(super) fn check_replies(&mut self) {
        let (calls, limit) = (&self.calls, self.setup.connect + RETRIES);
        self.owed
            .retain(|_, it| calls[it.call].is_pending() && calls[it.call].wire_id == it.wire_id);
        let late = self
            .owed
            .iter()
            .find(|(_, owed)| self.now - owed.since > limit)
            .map(|(id, _)| id.clone());
        require!(
            self,
            RepliesArrive,
            late.is_none() || self.forged,
            "request {late:?} gets no reply"
        );
    }
}
