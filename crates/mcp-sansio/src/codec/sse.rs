//! Server-sent events, by the rules of the WHATWG HTML standard (sections 9.2.5 and 9.2.6).

use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use bytes::Bytes;

use super::error::DecodeError;
use crate::base::{Error, ErrorKind};
use crate::wire::{self, Frame, SseItem};

/// Cuts a `text/event-stream` into events, however it arrives.
///
/// Its time is linear in the input, comments are never buffered, and an event whose one `data` line lies
/// within a chunk is a slice of that chunk. Text is left as bytes: where the standard would put
/// U+FFFD for invalid UTF-8, `String::from_utf8_lossy` does the same.
///
/// ```
/// # use mcp_sansio::codec::SseDecoder;
/// let mut decoder = SseDecoder::new(1 << 20);
/// let mut events = Vec::new();
/// for chunk in ["id: 7\ndata: hel", "lo\r", "\n\r\n"] {
///     let mut chunk = bytes::Bytes::from(chunk);
///     while let Some(event) = decoder.decode(&mut chunk) {
///         events.push(event?);
///     }
/// }
/// assert_eq!(events[0].data(), "hello");
/// assert_eq!(decoder.last_event_id(), b"7");
/// # Ok::<(), mcp_sansio::codec::DecodeError>(())
/// ```
#[derive(Debug)]
pub struct SseDecoder {
    events: wire::SseDecoder,
    limit: usize,
}

impl SseDecoder {
    /// A decoder that holds at most `limit` bytes of one event's data, or of any other field.
    pub fn new(limit: usize) -> Self {
        Self { events: wire::SseDecoder::new(limit), limit }
    }

    /// Takes bytes off the front of `input` until an event is complete. `None` means that `input`
    /// is used up.
    ///
    /// # Errors
    /// For an event that passes the limit, as [for a line](super::LineDecoder::decode).
    pub fn decode(&mut self, input: &mut Bytes) -> Option<Result<SseEvent, DecodeError>> {
        loop {
            match self.events.next(input)? {
                SseItem(name, Frame::Whole(data)) => return Some(Ok(SseEvent { name, data })),
                SseItem(_, part) => {
                    if let Some(error) = DecodeError::too_large(&part, self.limit) {
                        return Some(Err(error));
                    }
                }
            }
        }
    }

    /// The id to resume from: that of the last complete event that had one. Empty if there is none.
    pub fn last_event_id(&self) -> &[u8] {
        self.events.last_event_id()
    }

    /// How long to wait before reconnecting, if the stream has said.
    pub fn retry(&self) -> Option<Duration> {
        self.events.retry()
    }
}

/// One event of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SseEvent {
    name: Bytes,
    data: Bytes,
}

impl SseEvent {
    /// The event's type: its `event` field, or else `message`.
    pub fn name(&self) -> &[u8] {
        if self.name.is_empty() { b"message" } else { &self.name }
    }

    /// Its `data` lines, joined by LF.
    #[inline]
    pub fn data(&self) -> &Bytes {
        &self.data
    }
}

/// Writes one event, a field at a time. No text can end its field or start another.
///
/// ```
/// # use mcp_sansio::codec::SseEncoder;
/// let event = SseEncoder::new().id("7")?.data("one\n\nid: 8").finish();
/// assert_eq!(event, b"id: 7\ndata: one\ndata: \ndata: id: 8\n\n");
/// assert_eq!(SseEncoder::new().comment("keep-alive").finish(), b": keep-alive\n\n");
/// # Ok::<(), mcp_sansio::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SseEncoder(Vec<u8>);

impl SseEncoder {
    /// An event with no fields yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the event's type.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if it has a CR, an LF or a NUL. The format has no escapes.
    pub fn name(self, name: &str) -> Result<Self, Error> {
        self.one_line("event", name)
    }

    /// Sets the id from which a client can resume.
    ///
    /// # Errors
    /// As for [`name`](Self::name).
    pub fn id(self, id: &str) -> Result<Self, Error> {
        self.one_line("id", id)
    }

    /// Says how long a client should wait before reconnecting.
    pub fn retry(self, wait: Duration) -> Self {
        self.lines("retry", itoa::Buffer::new().format(wait.as_millis()).as_bytes())
    }

    /// Adds data, such as an [encoded](super::Message::encode) message. Every line break in it, whether
    /// CR, LF or CRLF, arrives as LF.
    pub fn data(self, data: impl AsRef<[u8]>) -> Self {
        self.lines("data", data.as_ref())
    }

    /// Adds a comment, which readers skip.
    pub fn comment(self, text: &str) -> Self {
        self.lines("", text.as_bytes())
    }

    /// The event's bytes, with the blank line that ends it.
    pub fn finish(mut self) -> Vec<u8> {
        self.0.push(b'\n');
        self.0
    }

    fn one_line(self, field: &str, value: &str) -> Result<Self, Error> {
        if value.contains(['\r', '\n', '\0']) {
            let message = format!("the SSE field \"{field}\" can't hold a line break or a NUL");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(self.lines(field, value.as_bytes()))
    }

    /// Writes the field once for each line of `text`.
    fn lines(mut self, field: &str, mut text: &[u8]) -> Self {
        self.0.reserve(field.len() + text.len() + b": \n\n".len());
        loop {
            let (line, rest) =
                text.split_at(memchr::memchr2(b'\r', b'\n', text).unwrap_or(text.len()));
            for part in [field.as_bytes(), b": ", line, b"\n"] {
                self.0.extend_from_slice(part);
            }
            text = match rest {
                [] => return self,
                [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
            };
        }
    }
}
