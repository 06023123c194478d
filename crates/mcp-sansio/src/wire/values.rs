//! Framing by JSON's own brackets, so that a message counts as soon as it is whole.

use bytes::{Buf, Bytes};

use super::frame::{Frame, Gather};
use super::scan::string_end;

/// Follows brackets and strings across chunks.
#[derive(Debug, Default)]
pub(crate) struct Balance {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Balance {
    /// The position in `text` at which the outermost value closes, if it does.
    pub(crate) fn feed(&mut self, text: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < text.len() {
            if self.in_string {
                match string_end(text, at + usize::from(self.escaped)) {
                    Ok(end) => (at, self.in_string, self.escaped) = (end, false, false),
                    Err(escaped) => {
                        self.escaped = escaped;
                        return None;
                    }
                }
            } else {
                at += 1;
                match text[at - 1] {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    _ => continue,
                }
            }
            if self.depth == 0 && !self.in_string {
                return Some(at);
            }
        }
        None
    }
}

/// Cuts a byte stream after each top-level object, array or string.
#[derive(Debug)]
pub(crate) struct Values {
    value: Gather,
    balance: Balance,
    /// The value overflowed in the chunk that also closed it.
    closed: bool,
}

impl Values {
    pub(crate) fn new(limit: usize) -> Self {
        Self { value: Gather::new(limit), balance: Balance::default(), closed: false }
    }

    pub(crate) fn next(&mut self, input: &mut Bytes) -> Option<Frame> {
        if !self.closed {
            if self.value.as_bytes().is_empty() && !self.value.is_skipping() {
                input.advance(input.len() - input.trim_ascii_start().len());
            }
            let end = self.balance.feed(input);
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
