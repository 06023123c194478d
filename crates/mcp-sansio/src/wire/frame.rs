//! Collecting one message from chunks, in bounded memory.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;

use bytes::Bytes;

use crate::base::{EXCERPT, Tail};

/// What a framer yields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    Whole(Bytes),
    /// The message just passed the size limit, and this is how it began. The rest is discarded.
    Overflow(Bytes),
    /// The message that overflowed is over, and this is how it began and ended.
    Skipped(Box<[Bytes; 2]>),
}

/// The part of a message that has come so far.
#[derive(Debug)]
pub(crate) struct FrameBuffer {
    limit: usize,
    held: Held,
    /// The size of the last message that had to be joined. The next is likely to be of that order.
    last_joined: usize,
}

#[derive(Debug)]
enum Held {
    Nothing,
    /// One piece, still shared with the input. Most messages never need a copy.
    Slice(Bytes),
    Joined(Vec<u8>),
    Skipping(Bytes, Tail),
}

impl FrameBuffer {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, held: Held::Nothing, last_joined: 0 }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        match &self.held {
            Held::Slice(bytes) => bytes,
            Held::Joined(bytes) => bytes,
            Held::Nothing | Held::Skipping(..) => &[],
        }
    }

    pub(super) fn is_skipping(&self) -> bool {
        matches!(self.held, Held::Skipping(..))
    }

    /// Adds a piece. Returns [`Frame::Overflow`] once, when the limit is passed.
    #[inline]
    pub(crate) fn push(&mut self, piece: Bytes) -> Option<Frame> {
        match &mut self.held {
            Held::Nothing if piece.is_empty() => {}
            Held::Nothing if piece.len() <= self.limit => self.held = Held::Slice(piece),
            _ => return self.join(&piece),
        }
        None
    }

    fn join(&mut self, piece: &[u8]) -> Option<Frame> {
        let size = self.as_bytes().len() + piece.len();
        match &mut self.held {
            Held::Skipping(_, tail) => tail.push(piece),
            _ if size > self.limit => return Some(self.overflow(piece)),
            _ if piece.is_empty() => {}
            Held::Joined(bytes) => bytes.extend_from_slice(piece),
            Held::Nothing | Held::Slice(_) => {
                let mut bytes = Vec::with_capacity(self.last_joined.max(size));
                bytes.extend_from_slice(self.as_bytes());
                bytes.extend_from_slice(piece);
                self.held = Held::Joined(bytes);
            }
        }
        None
    }

    /// Gives up on the message, of which `piece` is the latest part.
    pub(super) fn overflow(&mut self, piece: &[u8]) -> Frame {
        let held = self.as_bytes();
        let head: Bytes = held.iter().chain(piece).take(EXCERPT.min(self.limit)).copied().collect();
        let mut tail = Tail::default();
        tail.push(held);
        tail.push(piece);
        self.held = Held::Skipping(head.clone(), tail);
        Frame::Overflow(head)
    }

    /// Ends the message and starts the next.
    #[inline(always)]
    pub(crate) fn finish(&mut self) -> Frame {
        match mem::replace(&mut self.held, Held::Nothing) {
            Held::Nothing => Frame::Whole(Bytes::new()),
            Held::Slice(bytes) => Frame::Whole(bytes),
            Held::Joined(mut bytes) => {
                self.last_joined = bytes.len();
                // A result may be kept for long, and must not keep much unused room with it. An exact
                // fit would have glibc give its pages back, and fault them in again for the next.
                if bytes.capacity() / 2 > bytes.len() {
                    bytes.shrink_to_fit();
                }
                Frame::Whole(bytes.into())
            }
            Held::Skipping(head, tail) => {
                Frame::Skipped(Box::new([head, Bytes::copy_from_slice(tail.as_bytes())]))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_room_for_at_most_its_size_again_whatever_came_before() {
        let mut buffer = FrameBuffer::new(1 << 20);
        for pieces in [2, 1025, 600, 3, 500, 2] {
            for _ in 0..pieces {
                assert_eq!(buffer.push(Bytes::from_static(&[b'x'; 100])), None);
            }
            let Frame::Whole(message) = buffer.finish() else { panic!("it is within the limit") };
            assert_eq!(message.len(), pieces * 100);
            assert!(Vec::from(message).capacity() <= pieces * 200, "{pieces}");
        }
    }
}
