//! Server-sent events, by the rules of the WHATWG HTML standard (sections 9.2.5 and 9.2.6).

mod whole;

use alloc::borrow::ToOwned;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use bytes::{Buf, Bytes};

use super::frame::{Frame, FrameBuffer};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Cuts a `text/event-stream` into events, in linear time. Comments are never buffered.
#[derive(Debug)]
pub(crate) struct SseDecoder {
    limit: usize,
    position: Position,
    /// The last line ended in CR, so an LF that comes next belongs to it (section 9.2.5).
    after_cr: bool,
    data: FrameBuffer,
    has_data: bool,
    /// The value of the line being read, unless that is data.
    value: Vec<u8>,
    /// Empty for `message`, the default.
    name: Bytes,
    /// An id that becomes the last event id when its event ends, if `has_id`.
    next_id: Vec<u8>,
    has_id: bool,
    last_id: Vec<u8>,
    retry: Option<Duration>,
}

/// Where in a line the decoder is.
#[derive(Clone, Copy, Debug)]
enum Position {
    /// At the start of the stream, this far into a byte order mark.
    Start(usize),
    /// In a field's name. None that matters is longer than five bytes.
    Name([u8; 5], usize),
    /// Right after the colon, where one space is dropped (section 9.2.6).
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

/// Why reading pauses. It is small enough to be returned in registers, which an item is not.
enum Pause {
    BlankLine,
    Overflow(Box<Frame>),
}

/// An event's name as it was written, and its data or what is left of that.
pub(crate) struct SseItem(pub(crate) Bytes, pub(crate) Frame);

impl SseDecoder {
    /// A decoder that holds at most `limit` bytes of one event's data, or of any other field.
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            limit,
            position: Position::Start(0),
            after_cr: false,
            data: FrameBuffer::new(limit),
            has_data: false,
            value: Vec::new(),
            name: Bytes::new(),
            next_id: Vec::new(),
            has_id: false,
            last_id: Vec::new(),
            retry: None,
        }
    }

    /// The id to resume from: that of the last complete event that had one. Empty if there is none.
    pub(crate) fn last_event_id(&self) -> &[u8] {
        &self.last_id
    }

    /// How long to wait before reconnecting, if the stream has said.
    pub(crate) fn retry(&self) -> Option<Duration> {
        self.retry
    }

    #[inline(always)]
    pub(crate) fn next(&mut self, input: &mut Bytes) -> Option<SseItem> {
        loop {
            let &byte = input.first()?;
            if mem::take(&mut self.after_cr) && byte == b'\n' {
                input.advance(1);
                continue;
            }
            if let item @ Some(_) = self.take_whole_event(input) {
                return item;
            }
            match self.step(input) {
                Some(Pause::BlankLine) => {
                    if let item @ Some(_) = self.dispatch() {
                        return item;
                    }
                }
                Some(Pause::Overflow(start)) => return Some(SseItem(self.name.clone(), *start)),
                None => {}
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

    /// Closes the pending event as a blank line would. One without data is not passed on, but its
    /// id counts (section 9.2.6).
    pub(crate) fn dispatch(&mut self) -> Option<SseItem> {
        let (name, data) = (self.end_event(), self.data.finish());
        let has_data = mem::take(&mut self.has_data);
        (has_data || !matches!(data, Frame::Whole(_))).then_some(SseItem(name, data))
    }

    /// Makes the event's id the last, and gives its name.
    #[inline(always)]
    fn end_event(&mut self) -> Bytes {
        if mem::take(&mut self.has_id) {
            mem::swap(&mut self.last_id, &mut self.next_id);
        }
        mem::take(&mut self.name)
    }

    /// One byte order mark may lead the stream (section 9.2.5).
    fn read_start(&mut self, seen: usize, input: &mut Bytes) -> Option<Pause> {
        let matches = input[0] == BYTE_ORDER_MARK[seen];
        input.advance(usize::from(matches));
        self.position = match (matches, seen) {
            (true, 2) | (false, 0) => LINE_START,
            (true, _) => Position::Start(seen + 1),
            (false, _) => Position::Value(Field::Ignored),
        };
        None
    }

    #[inline(always)]
    fn take_whole_event(&mut self, input: &mut Bytes) -> Option<SseItem> {
        let is_fresh = self.is_between_lines() && !self.has_data && !self.data.is_skipping();
        is_fresh.then_some(())?;
        let event = whole::read(input).filter(|event| event.length <= self.limit)?;
        if let Some(name) = event.name {
            self.set(Field::Event, name);
        }
        if let Some(id) = event.id {
            self.set(Field::Id, id);
        }
        let data = input.slice_ref(event.data);
        input.advance(event.length);
        Some(SseItem(self.end_event(), Frame::Whole(data)))
    }

    /// Goes on by a field's name, its value or a blank line.
    fn step(&mut self, input: &mut Bytes) -> Option<Pause> {
        match (self.position, input[0]) {
            (Position::Start(seen), _) => self.read_start(seen, input),
            (Position::Name(_, 0), b'\r' | b'\n') => {
                self.pass_line_end(input);
                Some(Pause::BlankLine)
            }
            (Position::Name(name, length), _) => self.read_name(name, length, input),
            (Position::Colon(field), byte) => self.read_field(field, (byte == b' ').into(), input),
            (Position::Value(field), _) => self.read_field(field, 0, input),
        }
    }

    fn read_name(&mut self, mut name: [u8; 5], known: usize, input: &mut Bytes) -> Option<Pause> {
        for (read, &byte) in input.iter().enumerate() {
            let length = known + read;
            match byte {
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

    /// Reads on in a field's value, after a `prefix` of that many bytes.
    fn read_field(&mut self, field: Field, prefix: usize, input: &mut Bytes) -> Option<Pause> {
        input.advance(prefix);
        let end = memchr::memchr2(b'\r', b'\n', input);
        let length = end.unwrap_or(input.len());
        let mut overflow = None;
        match field {
            Field::Data => {
                // If `dispatch` was called within this line, the rest of it is a new event's.
                self.has_data |= length > 0;
                overflow = self.push_data(input.split_to(length));
            }
            Field::Ignored => input.advance(length),
            _ if self.value.len() + length > self.limit => return self.give_up_field(),
            _ => {
                self.take_value(field, &input[..length], end.is_some());
                input.advance(length);
            }
        }
        match end {
            Some(_) => self.pass_line_end(input),
            None => self.position = Position::Value(field),
        }
        overflow
    }

    /// A field that is too large costs its event.
    #[cold]
    fn give_up_field(&mut self) -> Option<Pause> {
        (self.value, self.position) = (Vec::new(), Position::Value(Field::Ignored));
        (!self.data.is_skipping()).then(|| Pause::Overflow(self.data.overflow(&[]).into()))
    }

    fn push_data(&mut self, piece: Bytes) -> Option<Pause> {
        self.data.push(piece).map(|overflow| Pause::Overflow(overflow.into()))
    }

    fn pass_line_end(&mut self, input: &mut Bytes) {
        self.after_cr = input[0] == b'\r';
        input.advance(1);
        self.position = LINE_START;
    }

    /// Takes a piece of a value that isn't data. It is buffered only if a chunk cuts it.
    fn take_value(&mut self, field: Field, piece: &[u8], is_last: bool) {
        if is_last && self.value.is_empty() {
            return self.set(field, piece);
        }
        self.value.extend_from_slice(piece);
        if is_last {
            let value = mem::take(&mut self.value);
            self.set(field, &value);
        }
    }

    /// An id with a NUL in it is ignored, as is a `retry` that isn't all digits (section 9.2.6).
    #[inline(always)]
    fn set(&mut self, field: Field, value: &[u8]) {
        match field {
            Field::Event if value == b"message" => self.name.clear(),
            Field::Event => self.name = Bytes::copy_from_slice(value),
            Field::Id if !value.contains(&0) => {
                value.clone_into(&mut self.next_id);
                self.has_id = true;
            }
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
