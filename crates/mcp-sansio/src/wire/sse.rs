//! Server-sent events, by the rules of the WHATWG HTML standard.

use core::mem;
use core::time::Duration;

use bytes::{Buf, Bytes};

use super::frame::{Frame, Gather};
use crate::Error;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// An incremental decoder for `text/event-stream`.
///
/// No byte is looked at twice, comments are never buffered, and an event whose one `data` line lies
/// within a chunk is a slice of that chunk. Text is left as bytes: where the standard would put
/// U+FFFD for invalid UTF-8, `String::from_utf8_lossy` does the same.
///
/// ```
/// # use mcp_sansio::SseDecoder;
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
/// # Ok::<(), mcp_sansio::Error>(())
/// ```
#[derive(Debug)]
pub struct SseDecoder {
    limit: usize,
    position: Position,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    data: Gather,
    has_data: bool,
    /// The value of the line being read, unless that is data.
    value: Gather,
    name: Bytes,
    /// An id that becomes the last event id when its event ends.
    next_id: Option<Bytes>,
    last_id: Bytes,
    retry: Option<Duration>,
}

/// Where in a line the decoder is.
#[derive(Clone, Copy, Debug)]
enum Position {
    /// At the start of the stream, this far into a byte order mark.
    Start(usize),
    /// In a field's name. None that matters is longer than five bytes.
    Name([u8; 5], usize),
    /// Right after the colon, where one space is dropped.
    Colon(Field),
    Value(Field),
}

const LINE_START: Position = Position::Name([0; 5], 0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Data,
    Event,
    Id,
    Retry,
    Ignored,
}

impl Field {
    fn named(name: &[u8]) -> Self {
        match name {
            b"data" => Self::Data,
            b"event" => Self::Event,
            b"id" => Self::Id,
            b"retry" => Self::Retry,
            _ => Self::Ignored,
        }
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
    pub fn data(&self) -> &Bytes {
        &self.data
    }
}

/// An event's name as it was written, and its data or what is left of that.
pub(crate) struct SseItem(pub(crate) Bytes, pub(crate) Frame);

impl SseDecoder {
    /// A decoder that holds at most `limit` bytes of one event's data, or of any other field.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            position: Position::Start(0),
            after_cr: false,
            data: Gather::new(limit),
            has_data: false,
            value: Gather::new(limit),
            name: Bytes::new(),
            next_id: None,
            last_id: Bytes::new(),
            retry: None,
        }
    }

    /// Takes bytes off the front of `input` until an event is complete. `None` means that `input`
    /// is used up.
    ///
    /// # Errors
    /// [`ErrorKind::Limit`](crate::ErrorKind::Limit), as soon as an event passes the limit. That
    /// event is skipped, and decoding can go on.
    pub fn decode(&mut self, input: &mut Bytes) -> Option<Result<SseEvent, Error>> {
        loop {
            match self.next(input)? {
                SseItem(name, Frame::Whole(data)) => return Some(Ok(SseEvent { name, data })),
                SseItem(_, Frame::Overflow(_)) => {
                    return Some(Err(Error::limit(
                        "in bytes",
                        self.limit,
                        "an event is too large",
                    )));
                }
                SseItem(_, Frame::Skipped(_)) => {}
            }
        }
    }

    /// The id to resume from: that of the last complete event that had one. Empty if there is none.
    pub fn last_event_id(&self) -> &[u8] {
        &self.last_id
    }

    /// How long to wait before reconnecting, if the stream has said.
    pub fn retry(&self) -> Option<Duration> {
        self.retry
    }

    pub(crate) fn next(&mut self, input: &mut Bytes) -> Option<SseItem> {
        loop {
            let &byte = input.first()?;
            if mem::take(&mut self.after_cr) && byte == b'\n' {
                input.advance(1);
                continue;
            }
            let item = match self.position {
                Position::Start(seen) => self.read_start(seen, input),
                Position::Name(name, length) => self.read_name(name, length, input),
                Position::Colon(field) => {
                    input.advance(usize::from(byte == b' '));
                    self.position = Position::Value(field);
                    None
                }
                Position::Value(field) => self.read_value(field, input),
            };
            if item.is_some() {
                return item;
            }
        }
    }

    /// The name and the data of the event that no blank line has closed yet.
    pub(crate) fn pending(&self) -> (&[u8], &[u8]) {
        (&self.name, self.data.as_bytes())
    }

    pub(crate) fn is_between_lines(&self) -> bool {
        matches!(self.position, Position::Name(_, 0))
    }

    /// Closes the pending event as a blank line would.
    pub(crate) fn dispatch(&mut self) -> Option<SseItem> {
        if let Some(id) = self.next_id.take() {
            self.last_id = id;
        }
        let (name, data) = (mem::take(&mut self.name), self.data.finish());
        let has_data = mem::take(&mut self.has_data);
        (has_data || data != Frame::Whole(Bytes::new())).then_some(SseItem(name, data))
    }

    fn read_start(&mut self, seen: usize, input: &mut Bytes) -> Option<SseItem> {
        let matches = input[0] == BYTE_ORDER_MARK[seen];
        input.advance(usize::from(matches));
        self.position = match (matches, seen) {
            (true, 2) | (false, 0) => LINE_START,
            (true, _) => Position::Start(seen + 1),
            (false, _) => Position::Value(Field::Ignored),
        };
        None
    }

    fn read_name(&mut self, mut name: [u8; 5], known: usize, input: &mut Bytes) -> Option<SseItem> {
        for (read, &byte) in input.iter().enumerate() {
            let length = known + read;
            match byte {
                b'\r' | b'\n' if length == 0 => {
                    self.pass_line_end(input);
                    return self.dispatch();
                }
                b'\r' | b'\n' | b':' => {
                    let field = Field::named(&name[..length]);
                    self.position = Position::Colon(field);
                    input.advance(read + usize::from(byte == b':'));
                    let continues_data =
                        field == Field::Data && mem::replace(&mut self.has_data, true);
                    return if continues_data {
                        self.push_data(Bytes::from_static(b"\n"))
                    } else {
                        None
                    };
                }
                _ if length == name.len() => {
                    self.position = Position::Value(Field::Ignored);
                    input.advance(read);
                    return None;
                }
                _ => name[length] = byte,
            }
        }
        self.position = Position::Name(name, known + input.len());
        input.clear();
        None
    }

    fn read_value(&mut self, field: Field, input: &mut Bytes) -> Option<SseItem> {
        let end = memchr::memchr2(b'\r', b'\n', input);
        let length = end.unwrap_or(input.len());
        let overflow = match field {
            Field::Ignored => {
                input.advance(length);
                None
            }
            Field::Data => self.push_data(input.split_to(length)),
            _ => {
                let overflowed = self.value.push(input.split_to(length)).is_some();
                (overflowed && !self.data.is_skipping())
                    .then(|| SseItem(self.name.clone(), self.data.overflow(&[])))
            }
        };
        if end.is_some() {
            self.pass_line_end(input);
            self.end_field(field);
        }
        overflow
    }

    fn push_data(&mut self, piece: Bytes) -> Option<SseItem> {
        self.data.push(piece).map(|overflow| SseItem(self.name.clone(), overflow))
    }

    fn pass_line_end(&mut self, input: &mut Bytes) {
        self.after_cr = input[0] == b'\r';
        input.advance(1);
        self.position = LINE_START;
    }

    fn end_field(&mut self, field: Field) {
        if matches!(field, Field::Data | Field::Ignored) {
            return;
        }
        let Frame::Whole(value) = self.value.finish() else { return };
        match field {
            Field::Event => self.name = value,
            Field::Id if !value.contains(&0) => self.next_id = Some(value),
            Field::Retry if !value.is_empty() && value.iter().all(u8::is_ascii_digit) => {
                let add = |sum: u64, digit: &u8| {
                    sum.saturating_mul(10).saturating_add((digit - b'0').into())
                };
                self.retry = Some(Duration::from_millis(value.iter().fold(0, add)));
            }
            _ => {}
        }
    }
}
