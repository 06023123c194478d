//! Framing by JSON's own brackets, so that a message counts as soon as it is whole.

use bytes::{Buf, Bytes};

use super::frame::{Frame, FrameBuffer};
use crate::base::scan::string_end;

/// Follows brackets and strings across chunks.
#[derive(Debug, Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// The position in `text` at which the outermost value closes, if it does.
    fn feed(&mut self, text: &[u8]) -> Option<usize> {
        let mut at = 0;
        if self.in_string {
            if text.is_empty() {
                return None;
            }
            at = self.pass_string(text, usize::from(self.escaped))?;
            self.in_string = false;
            if self.depth == 0 {
                return Some(at);
            }
        }
        loop {
            let byte = *text.get(at)?;
            at += 1;
            match byte {
                b'"' => at = self.pass_string(text, at)?,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => continue,
            }
            if self.depth == 0 {
                return Some(at);
            }
        }
    }

    /// The end of the string that goes on at `at`, unless that is in a later chunk.
    #[inline(always)]
    fn pass_string(&mut self, text: &[u8], at: usize) -> Option<usize> {
        string_end(text, at)
            .map_err(|escaped| (self.in_string, self.escaped) = (true, escaped))
            .ok()
    }
}

/// Watches a text that grows, in case its sender forgets to end it. Its time is linear in the text.
#[derive(Debug, Default)]
pub(crate) struct GrowingJson {
    nesting: Nesting,
    seen: usize,
}

impl GrowingJson {
    /// Whether `text` has just become whole JSON.
    pub(crate) fn is_whole(&mut self, text: &[u8]) -> bool {
        if !matches!(text.last(), Some(b'}' | b']')) {
            return false;
        }
        let mut unseen = &text[core::mem::replace(&mut self.seen, text.len())..];
        while let Some(end) = self.nesting.feed(unseen) {
            unseen = &unseen[end..];
            if unseen.is_empty() {
                return true;
            }
        }
        false
    }
}

/// Cuts a byte stream after each top-level object, array or string.
#[derive(Debug)]
pub(crate) struct JsonValues {
    value: FrameBuffer,
    nesting: Nesting,
    /// The value overflowed in the chunk that also closed it.
    closed: bool,
}

impl JsonValues {
    pub(crate) fn new(limit: usize) -> Self {
        Self { value: FrameBuffer::new(limit), nesting: Nesting::default(), closed: false }
    }

    pub(crate) fn next(&mut self, input: &mut Bytes) -> Option<Frame> {
        if !self.closed {
            if self.value.as_bytes().is_empty() && !self.value.is_skipping() {
                input.advance(input.len() - input.trim_ascii_start().len());
            }
            let end = self.nesting.feed(input);
            self.closed = end.is_some();
            if let Some(overflow) = self.value.push(input.split_to(end.unwrap_or(input.len()))) {
                return Some(overflow);
            }
        }
        core::mem::take(&mut self.closed).then(|| self.value.finish())
    }

    /// What is left when the stream ends inside a value.
    pub(crate) fn finish(&mut self) -> Frame {
        self.value.finish()
    }
}
