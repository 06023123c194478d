//! The lines that wait for a pipe, of which one write is out at a time.

use alloc::vec::Vec;

use bytes::Bytes;

use crate::table::Table;
use crate::transport::{Kind, Outgoing, Ticket};

/// Small messages share a write up to this size. It is below a pipe's capacity, so that a server
/// which has stopped reading leaves as much as possible here, where it is provably unsent.
const BATCH_BYTES: usize = 16 << 10;

#[derive(Debug, Default)]
pub(super) struct Queue {
    /// Tickets only grow, so this is in order of arrival.
    waiting: Table<(Kind, Vec<u8>)>,
    writing: Vec<(Ticket, Kind)>,
}

impl Queue {
    pub(super) fn push(&mut self, mut message: Outgoing) {
        message.body.push(b'\n');
        self.waiting.insert(message.ticket, (message.kind, message.body));
    }

    /// Says whether the message was still here.
    pub(super) fn withdraw(&mut self, ticket: Ticket) -> bool {
        self.waiting.remove(ticket).is_some()
    }

    pub(super) fn is_writing(&self) -> bool {
        !self.writing.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && !self.is_writing()
    }

    pub(super) fn can_write(&self) -> bool {
        !self.waiting.is_empty() && !self.is_writing()
    }

    pub(super) fn only_line(&self) -> Option<&[u8]> {
        let (_, (_, line)) = self.waiting.first().filter(|_| self.waiting.len() == 1)?;
        Some(line)
    }

    pub(super) fn start_write(&mut self) -> Option<Bytes> {
        let mut size = 0;
        for (ticket, (kind, line)) in self.waiting.iter() {
            if size > 0 && size + line.len() > BATCH_BYTES {
                break;
            }
            size += line.len();
            self.writing.push((ticket, *kind));
        }
        let mut lines = self.writing.iter().filter_map(|&(ticket, _)| self.waiting.remove(ticket));
        let (_, mut batch) = lines.next()?;
        batch.reserve_exact(size - batch.len());
        lines.for_each(|(_, line)| batch.extend_from_slice(&line));
        Some(batch.into())
    }

    /// Ends the write, and yields the notices and replies that were in it.
    pub(super) fn end_write(&mut self) -> impl Iterator<Item = Ticket> {
        let awaited =
            self.writing.drain(..).filter(|(_, kind)| matches!(kind, Kind::Notice | Kind::Reply));
        awaited.map(|(ticket, _)| ticket)
    }

    /// Takes back a write of which no byte went. The pipe is broken, so only the tickets matter.
    pub(super) fn undo_write(&mut self) {
        for (ticket, kind) in self.writing.drain(..).rev() {
            self.waiting.insert(ticket, (kind, Vec::new()));
        }
    }
}
