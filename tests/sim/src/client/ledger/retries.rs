//! Counting the tries that brought nothing.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use mcp_sansio::Instant;

use super::{Ledger, Tag, require};
use crate::client::scenario::{Setup, What};

/// One request is sent anew for each challenge, and follows its redirects each time.
const MAX_REPEATS: usize = 5 * (Setup::REDIRECTS + 1);
/// A few reasons to retry hold once each.
const MAX_TRIES: usize = 12;
/// A task's poll is tried until the call's deadline, but no more often than this in the long run.
const POLL_BACK_OFF: Duration = Duration::from_secs(1);
/// No more launches than this may crowd into `CROWD`.
const MAX_CROWDED_LAUNCHES: usize = 5;
const CROWD: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Retries {
    /// For each call's stream, its resumptions since its last message.
    resumptions: BTreeMap<usize, usize>,
    /// What the session has sent of its own accord since there was last a reason to.
    unprompted: usize,
    /// The latest launches, since a server last answered a call.
    launches: VecDeque<Instant>,
}

impl Ledger<'_> {
    pub(super) fn count_try(&mut self, tag: Tag, wire_id: Option<u64>, is_poll: bool) {
        let call = &mut self.calls[tag];
        let waits = if is_poll {
            (self.now - call.started).div_duration_f64(POLL_BACK_OFF) as usize
        } else {
            0
        };
        call.repeats = if call.wire_id == wire_id { call.repeats + 1 } else { 1 };
        call.tries += usize::from(call.wire_id != wire_id && !self.forged);
        let (repeats, tries) = (call.repeats, call.tries);
        require!(self, BoundedRetries, repeats <= MAX_REPEATS, "call {tag} repeats one request");
        require!(
            self,
            BoundedRetries,
            tries <= MAX_TRIES + waits,
            "call {tag} is tried {tries} times"
        );
    }

    pub(crate) fn resumed(&mut self, stream: usize) {
        let count = self.retries.resumptions.entry(stream).or_default();
        *count += 1;
        let (count, limit) = (*count, self.setup.reconnects);
        require!(self, BoundedRetries, count <= limit || self.forged, "{count} empty resumptions");
    }

    /// A redirect or a challenge makes the same try go out again.
    pub(crate) fn deflected(&mut self, resumed: Option<usize>) {
        self.retries.unprompted = self.retries.unprompted.saturating_sub(1);
        if let Some(count) = resumed.and_then(|stream| self.retries.resumptions.get_mut(&stream)) {
            *count = count.saturating_sub(1);
        }
    }

    /// A real message has come on a stream.
    pub(crate) fn heard(&mut self, stream: usize) {
        self.retries.resumptions.remove(&stream);
        self.prompted();
    }

    /// The host has acted, a call has ended, or a stream has lasted: all reasons to try anew.
    pub(crate) fn prompted(&mut self) {
        self.retries.unprompted = 0;
    }

    /// The session has sent a request that no call of the host's asked for.
    pub(crate) fn sent_unprompted(&mut self) {
        self.retries.unprompted += 1;
        let is_waiting = |call: &&super::Call| call.is_pending() || call.is_subscribed();
        let waiting = self.calls.iter().filter(is_waiting).count();
        // Each reconnection may take a whole handshake, and give the GET stream a new budget.
        let budget = self.setup.reconnects + 2;
        // Behind a URL, a task is polled until its call's deadline, so only the rate is bounded.
        let is_task = |call: &&super::Call| call.is_pending() && call.plan.what.is_task();
        let tasks = self.calls.iter().filter(is_task).filter(|_| self.setup.is_http());
        let polling: u64 = tasks.map(|call| (self.now - call.started).as_secs()).sum();
        // A forged result can ask any request for its input rounds.
        let rounds = if self.forged { self.setup.room_for_questions() } else { 0 };
        let limit = budget * (budget + 8 + rounds) * (waiting + 1) + 3 * polling as usize;
        let count = self.retries.unprompted;
        require!(self, BoundedRetries, count <= limit, "{count} requests in a row bring nothing");
    }

    pub(crate) fn launched(&mut self) {
        self.sent_unprompted();
        let (now, launches) = (self.now, &mut self.retries.launches);
        launches.retain(|&at| now - at < CROWD);
        launches.push_back(now);
        let count = launches.len();
        let was_closed = self.calls.iter().any(|call| call.plan.what == What::Close);
        let backs_off = count <= MAX_CROWDED_LAUNCHES || was_closed || self.forged;
        require!(self, BoundedRetries, backs_off, "{count} launches within {CROWD:?}");
    }

    /// A server that answers calls is not in a crash loop.
    pub(crate) fn served(&mut self, tag: Tag) {
        self.calls[tag].answered = true;
        self.retries.launches.clear();
    }
}
