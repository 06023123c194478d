//! The lines that wait for a pipe, of which one write is out at a time.

use alloc::vec::Vec;

use bytes::Bytes;

use crate::base::Table;
use crate::client::outgoing::{Kind, MessageId, Outgoing};

#[derive(Debug, Default)]
pub(super) struct Queue {
    /// Ids only grow, so this is in order of arrival.
    waiting: Table<MessageId, (Kind, Vec<u8>)>,
    writing: Vec<(MessageId, Kind)>,
}

impl Queue {
    pub(super) fn push(&mut self, message: Outgoing) {
        self.waiting.insert(message.id, (message.kind, message.body));
    }

    /// Says whether the message was still here.
    pub(super) fn withdraw(&mut self, id: MessageId) -> bool {
        self.waiting.remove(id).is_some()
    }

    /// Whether the message waits behind a write, or is in one that has not ended.
    pub(super) fn holds(&self, id: MessageId) -> bool {
        self.writing.first().is_some_and(|&(first, _)| first <= id)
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

    /// Takes the first line, and those after it that keep the write within `batch` bytes.
    pub(super) fn start_write(&mut self, batch: usize) -> Option<Bytes> {
        let mut size = 0;
        for (id, (kind, line)) in self.waiting.iter() {
            if size > 0 && size + line.len() > batch {
                break;
            }
            size += line.len();
            self.writing.push((id, *kind));
        }
        let mut lines = self.writing.iter().filter_map(|&(id, _)| self.waiting.remove(id));
        let (_, mut batch) = lines.next()?;
        batch.reserve_exact(size - batch.len());
        lines.for_each(|(_, line)| batch.extend_from_slice(&line));
        Some(batch.into())
    }

    /// Ends the write, and yields the notifications and replies that were in it.
    pub(super) fn end_write(&mut self) -> impl Iterator<Item = MessageId> {
        let awaited = self
            .writing
            .drain(..)
            .filter(|(_, kind)| matches!(kind, Kind::Notification | Kind::Reply));
        awaited.map(|(id, _)| id)
    }

    /// Takes back a write of which no byte went. The pipe is broken, so only the ids matter.
    pub(super) fn undo_write(&mut self) {
        for (id, kind) in self.writing.drain(..).rev() {
            self.waiting.insert(id, (kind, Vec::new()));
        }
    }
}
