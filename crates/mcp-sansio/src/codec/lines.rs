//! Newline framing, as on stdio.

use bytes::Bytes;

use super::error::DecodeError;
use crate::wire::{Frame, Lines};

/// Cuts a byte stream into lines, however it arrives. Blank ones are skipped.
///
/// Its time is linear in the input, and a line that lies within a chunk is a slice of that chunk.
#[derive(Debug)]
pub struct LineDecoder {
    lines: Lines,
    limit: usize,
}

impl LineDecoder {
    /// A decoder that holds at most `limit` bytes of a line.
    pub fn new(limit: usize) -> Self {
        Self { lines: Lines::new(limit), limit }
    }

    /// Takes bytes off the front of `input` until a line is complete, and gives that without its LF or
    /// CRLF. `None` means that `input` is used up.
    ///
    /// # Errors
    /// As soon as a line passes the limit. The rest of it is skipped, and decoding can go on. Some peers
    /// write the id last, so if only the line's end shows an id, a second error brings that.
    pub fn decode(&mut self, input: &mut Bytes) -> Option<Result<Bytes, DecodeError>> {
        let limit = self.limit;
        core::iter::from_fn(|| self.lines.next(input)).find_map(|frame| line(frame, limit))
    }

    /// When the stream has ended, gives a last line that had no newline.
    pub fn finish(&mut self) -> Option<Result<Bytes, DecodeError>> {
        line(self.lines.finish(), self.limit)
    }
}

fn line(frame: Frame, limit: usize) -> Option<Result<Bytes, DecodeError>> {
    let Frame::Whole(mut line) = frame else {
        return DecodeError::too_large(&frame, limit).map(Err);
    };
    line.truncate(line.len() - usize::from(line.ends_with(b"\r")));
    (!line.trim_ascii().is_empty()).then_some(Ok(line))
}
