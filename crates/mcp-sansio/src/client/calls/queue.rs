//! What the calls that wait for room in the transport are owed, without a visit to each of them.

use crate::base::Instant;

#[derive(Default)]
pub(super) struct Queue {
    /// How often the waiting calls have been left for lack of room.
    stops: u64,
    /// When it last moved, and its `stops` by then.
    moved: (Instant, u64),
}

/// Taken when a call begins to wait, to tell later what it has sat through.
#[derive(Clone, Copy)]
pub(super) struct Ticket(u64);

impl Queue {
    pub(super) fn ticket(&self) -> Ticket {
        Ticket(self.stops)
    }

    /// Every call that is waiting lacks only room.
    pub(super) fn stop(&mut self) {
        self.stops += 1;
    }

    /// A call that has a place was answered, or made progress.
    pub(super) fn advance(&mut self, now: Instant) {
        self.moved = (now, self.stops);
    }

    pub(super) fn has_ever_stopped(&self) -> bool {
        self.stops > 0
    }

    pub(super) fn has_stopped(&self, since: Ticket) -> bool {
        self.stops > since.0
    }

    /// When it last moved with this call in it.
    pub(super) fn last_move(&self, since: Ticket) -> Option<Instant> {
        let (at, stops) = self.moved;
        (stops > since.0).then_some(at)
    }
}
