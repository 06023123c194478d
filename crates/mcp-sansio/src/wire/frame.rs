//! Collecting one message from chunks, in bounded memory.

use alloc::vec::Vec;
use core::mem;

use bytes::Bytes;

use crate::text::{EXCERPT, Tail};

/// What a framer yields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    Whole(Bytes),
    /// The message just passed the size limit, and this is how it began. The rest is discarded.
    Overflow(Bytes),
    /// The message that overflowed is over, and this is how it ended.
    Skipped(Bytes),
}

/// The part of a message that has come so far.
#[derive(Debug)]
pub(super) struct Gather {
    limit: usize,
    held: Held,
}

#[derive(Debug)]
enum Held {
    /// One piece, still shared with the input. Most messages never need a copy.
    Slice(Bytes),
    Joined(Vec<u8>),
    Skipping(Tail),
}

impl Gather {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, held: Held::Slice(Bytes::new()) }
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        match &self.held {
            Held::Slice(bytes) => bytes,
            Held::Joined(bytes) => bytes,
            Held::Skipping(_) => &[],
        }
    }

    pub(super) fn is_skipping(&self) -> bool {
        matches!(self.held, Held::Skipping(_))
    }

    /// Adds a piece. Returns [`Frame::Overflow`] once, when the limit is passed.
    pub(super) fn push(&mut self, piece: Bytes) -> Option<Frame> {
        if self.as_bytes().len() + piece.len() > self.limit && !self.is_skipping() {
            return Some(self.overflow(&piece));
        }
        match &mut self.held {
            _ if piece.is_empty() => {}
            Held::Slice(first) if first.is_empty() => *first = piece,
            Held::Slice(first) => self.held = Held::Joined([&first[..], &piece].concat()),
            Held::Joined(bytes) => bytes.extend_from_slice(&piece),
            Held::Skipping(tail) => tail.push(&piece),
        }
        None
    }

    /// Gives up on the message, of which `piece` is the latest part.
    pub(super) fn overflow(&mut self, piece: &[u8]) -> Frame {
        let held = self.as_bytes();
        let head = held.iter().chain(piece).take(EXCERPT.min(self.limit)).copied().collect();
        let mut tail = Tail::default();
        tail.push(held);
        tail.push(piece);
        self.held = Held::Skipping(tail);
        Frame::Overflow(head)
    }

    /// Ends the message and starts the next.
    pub(super) fn finish(&mut self) -> Frame {
        match mem::replace(&mut self.held, Held::Slice(Bytes::new())) {
            Held::Slice(bytes) => Frame::Whole(bytes),
            Held::Joined(bytes) => Frame::Whole(bytes.into()),
            Held::Skipping(tail) => Frame::Skipped(Bytes::copy_from_slice(tail.as_bytes())),
        }
    }
}
