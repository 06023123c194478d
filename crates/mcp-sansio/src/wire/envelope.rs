//! Reading JSON-RPC envelopes, in every spelling that can mean only one thing.

use alloc::string::String;
use core::ops::Range;

use bytes::Bytes;

use super::flaws::Flaw;
use super::id::RequestId;
use super::plain;
use crate::base::scan::Scanner;
use crate::base::{Json, RpcError, scan};

#[derive(Debug)]
pub(crate) enum Message {
    Request { id: RequestId, method: String, params: Result<Json, Flaw> },
    Notification { method: String, params: Result<Json, Flaw> },
    Response(Response),
}

#[derive(Debug)]
pub(crate) struct Response {
    /// `None` if it is absent or `null`.
    pub(crate) id: Option<RequestId>,
    pub(crate) outcome: Outcome,
    /// What was read leniently, if anything.
    pub(crate) repair: Option<&'static str>,
}

impl Response {
    /// Its id, if that is a whole number however it is written.
    #[inline]
    pub(crate) fn number(&self) -> Option<u64> {
        self.id.as_ref()?.number()
    }
}

#[derive(Debug)]
pub(crate) enum Outcome {
    Result(Reply),
    Error(RpcError),
    /// With the result if its brackets balance, since parts of it may be sound.
    Flawed(Flaw, Option<Json>),
}

/// A result, with what was noted on the way past so that none is scanned twice.
#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) json: Json,
    /// It has an `error`, or a `resultType` other than the default, `complete`.
    pub(crate) is_unusual: bool,
}

/// Emits the messages in one frame: one, a batch, or several in a row. Returns the rest of the
/// frame, from the first thing in it that is no message.
#[inline]
pub(crate) fn parse(text: &Bytes, max_depth: usize, emit: &mut dyn FnMut(Message)) -> Bytes {
    let Some(response) = plain::read(text, max_depth) else {
        return parse_any(text, max_depth, emit);
    };
    emit(Message::Response(response));
    Bytes::new()
}

pub(super) fn parse_any(text: &Bytes, max_depth: usize, emit: &mut dyn FnMut(Message)) -> Bytes {
    let text = text.slice_ref(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).trim_ascii());
    if let Some(unquoted) = scan::string(&text).filter(|inner| inner.starts_with(['{', '['])) {
        let inner = Bytes::from(unquoted.into_owned());
        return parse(&inner, max_depth, &mut |message| {
            emit(repaired(message, "was wrapped in a string"))
        });
    }
    let mut scanner = Scanner::checking(&text);
    while let Some(first) = scanner.peek() {
        let start = scanner.position();
        let (mut found, mut stray) = (false, false);
        let mut one = |scanner: &mut Scanner<'_>| {
            let (message, whole) = Fields::read(&text, scanner, max_depth);
            *(if message.is_some() { &mut found } else { &mut stray }) = true;
            message.map(&mut *emit);
            whole.then_some(())
        };
        let whole = if first == b'[' { scanner.array(one) } else { one(&mut scanner) }.is_some();
        if stray || !found {
            return text.slice(start..);
        }
        if !whole {
            break;
        }
    }
    Bytes::new()
}

/// The message of which only the start and perhaps the end can be read, if they show its kind.
pub(crate) fn parse_fragment(start: &Bytes, end: Option<&[u8]>, flaw: Flaw) -> Option<Message> {
    let mut scanner = Scanner::new(start);
    scanner.eat(b'[');
    let mut fields = Fields::default();
    fields.scan(&mut scanner);
    fields.result = None;
    if fields.id.is_some() {
        // An id at the start has been reported with the start.
        return (end.is_none() || flaw != Flaw::TooLarge)
            .then(|| fields.into_message(start, Some(flaw)))?;
    }
    let id = trailing_id(end.filter(|_| fields.answers && !fields.foreign)?);
    (id.is_some() || fields.declared).then_some(Message::Response(Response {
        id,
        outcome: Outcome::Flawed(flaw, None),
        repair: None,
    }))
}

/// The id in an ending such as `},"jsonrpc":"2.0","id":7}`. Some servers write the result first.
fn trailing_id(text: &[u8]) -> Option<RequestId> {
    let end = text
        .trim_ascii_end()
        .strip_suffix(b"]")
        .unwrap_or(text)
        .trim_ascii_end()
        .strip_suffix(b"}")?;
    let after_result = &end[memchr::memrchr2(b'}', b']', end)? + 1..];
    let members = after_result.trim_ascii_start().strip_prefix(b",")?;
    let members = Bytes::from([b"{", members, b"}"].concat());
    Some(RequestId::read(&members, scan::get(&members, &["id"])?))
}

fn repaired(mut message: Message, how: &'static str) -> Message {
    if let Message::Response(response) = &mut message {
        response.repair = Some(how);
    }
    message
}

/// Passes a result. Says where it is, and whether it is [unusual](Reply::is_unusual).
#[inline]
pub(super) fn scan_result(scanner: &mut Scanner<'_>) -> Option<(Range<usize>, bool)> {
    if scanner.peek()? != b'{' {
        return Some((scanner.value()?, false));
    }
    let (start, mut is_unusual) = (scanner.position(), false);
    scanner.object(|scanner, key| {
        let value = scanner.value()?;
        is_unusual |=
            key == b"error" || key == b"resultType" && scanner.text(&value) != b"\"complete\"";
        Some(())
    })?;
    Some((start..scanner.position(), is_unusual))
}

/// Where an envelope's members are. A member that is `null` counts as absent.
#[derive(Default)]
struct Fields {
    id: Option<Range<usize>>,
    method: Option<Range<usize>>,
    params: Option<Range<usize>>,
    result: Option<Range<usize>>,
    is_unusual: bool,
    error: Option<Range<usize>>,
    /// A `result` or `error` key was met, whatever followed it.
    answers: bool,
    declared: bool,
    /// A key was met that JSON-RPC doesn't have.
    foreign: bool,
}

impl Fields {
    /// Reads one value. Also says whether its structure was whole.
    fn read(text: &Bytes, scanner: &mut Scanner<'_>, max_depth: usize) -> (Option<Message>, bool) {
        if scanner.peek() != Some(b'{') {
            return (None, scanner.value().is_some());
        }
        let start = scanner.position();
        let mut fields = Self::default();
        (scanner.deepest, scanner.misspelt) = (0, false);
        if fields.scan(scanner).is_none() {
            return (parse_fragment(&text.slice(start..), Some(text), Flaw::Malformed), false);
        }
        let flaw = if scanner.deepest > max_depth {
            Some(Flaw::TooDeep)
        } else if scanner.misspelt {
            Some(Flaw::Malformed)
        } else {
            Flaw::in_strings(&text[start..scanner.position()])
        };
        (fields.into_message(text, flaw), true)
    }

    fn scan(&mut self, scanner: &mut Scanner<'_>) -> Option<()> {
        scanner.object(|scanner, key| {
            self.answers |= matches!(key, b"result" | b"error");
            let value;
            if key == b"result" {
                (value, self.is_unusual) = scan_result(scanner)?;
            } else {
                value = scanner.value()?;
            }
            let value = (scanner.text(&value) != b"null").then_some(value);
            match key {
                b"jsonrpc" => self.declared = true,
                b"id" => self.id = value,
                b"method" => self.method = value,
                b"params" => self.params = value,
                b"result" => self.result = value,
                b"error" => self.error = value,
                _ => self.foreign = true,
            }
            Some(())
        })
    }

    fn into_message(self, text: &Bytes, flaw: Option<Flaw>) -> Option<Message> {
        // Structured logs have `id`, `error` and `method` too, but never those alone.
        let bare = !self.foreign && (self.method.is_some() || self.answers && self.id.is_some());
        (self.declared || bare).then_some(())?;
        let something = |range: &Option<Range<usize>>| {
            range.clone().filter(|at| !scan::is_nothing(&text[at.clone()]))
        };
        let json = |range| something(range).map_or(Json::EMPTY_OBJECT, |at| Json(text.slice(at)));
        let (result, error) = (something(&self.result), something(&self.error));
        let method = something(&self.method).and_then(|at| scan::string(&text[at]));

        // Some servers echo the request's method in their response.
        if let Some(method) = method.filter(|_| self.result.is_none() && error.is_none()) {
            let (method, params) = (method.into_owned(), flaw.map_or(Ok(json(&self.params)), Err));
            return Some(match self.id {
                Some(id) => {
                    Message::Request { id: RequestId::read(text, &text[id]), method, params }
                }
                None => Message::Notification { method, params },
            });
        }
        let written_id = self.id.clone().map(|at| &text[at]);
        let outcome = match (flaw, error) {
            // A result that is `undefined` leaves no key behind, but then nothing else is there either.
            _ if !self.answers
                && (written_id.is_none()
                    || self.foreign
                    || self.method.is_some()
                    || self.params.is_some()) =>
            {
                return None;
            }
            (None | Some(Flaw::NotUtf8 | Flaw::CutSurrogate), Some(error)) => {
                Outcome::Error(RpcError::read(text.slice(error)))
            }
            (Some(flaw), _) => Outcome::Flawed(
                flaw,
                result.clone().filter(|_| flaw != Flaw::TooDeep).map(|at| Json(text.slice(at))),
            ),
            (None, None) if self.error.is_some() && self.result.is_none() => {
                Outcome::Error(RpcError::new(0, "the server sent an empty error"))
            }
            (None, None) => {
                Outcome::Result(Reply { json: json(&self.result), is_unusual: self.is_unusual })
            }
        };
        let id = written_id.map(|id| RequestId::read(text, id));
        let repair = if matches!(&id, Some(id @ RequestId::Other(_)) if id.number().is_some()) {
            Some("had its id in another type")
        } else if matches!(outcome, Outcome::Result(_))
            && self.result.is_none_or(|at| result.is_none() && text[at.start] != b'{')
        {
            Some("had an empty result that was not an object")
        } else {
            (!self.declared).then_some("had no \"jsonrpc\" member")
        };
        Some(Message::Response(Response { id, outcome, repair }))
    }
}

impl RpcError {
    /// Reads an error object, or a string in its place.
    pub(crate) fn read(error: Bytes) -> Self {
        let code = scan::get(&error, &["code"]).and_then(scan::integer).unwrap_or(0);
        let written = scan::get(&error, &["message"]).unwrap_or(&error);
        let message = scan::string(written).unwrap_or_else(|| String::from_utf8_lossy(written));
        let read = Self::new(code, message);
        match scan::get(&error, &["data"]) {
            Some(data) => read.with_data(Json(error.slice_ref(data))),
            None => read,
        }
    }
}
