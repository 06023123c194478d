//! From the bytes of a response to the core's inputs: httparse's pieces, in RFC 9112's order.

use std::borrow::Cow;
use std::mem::{self, MaybeUninit};
use std::time::Duration;
use std::{io, str};

use httparse::{Header, ParserConfig, Response, Status};
use mcp_sansio::{Channel, Input};

/// Limits a head, a chunk's size line, and the trailers.
const MAX_HEAD_BYTES: usize = 128 << 10;
const MAX_HEADERS: usize = 256;
/// Folded headers could otherwise have a head parsed again line by line, without end.
const MAX_HEAD_LINES: usize = 2 * MAX_HEADERS;
/// Node and uvicorn close an idle connection after 5 s. A request that crosses that close may have
/// run for all that the client can tell, so the client lets go first.
const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(4);
const MAX_KEEP_ALIVE: Duration = Duration::from_secs(60);

pub(super) struct Decoder {
    channel: Channel,
    stage: Stage,
    /// The start of a head or a line, whose rest has not come.
    partial: Vec<u8>,
    status: Option<u16>,
    keep_alive: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Head,
    Sized { left: u64 },
    UntilClose,
    ChunkSize,
    Chunk { left: u64 },
    ChunkEnd,
    Trailers,
    Done,
}

/// How many bytes a stage used and which comes next, or `None` if it needs more.
type Step = Result<Option<(usize, Stage)>, String>;

impl Decoder {
    pub(super) fn new(channel: Channel) -> Self {
        Self { channel, stage: Stage::Head, partial: Vec::new(), status: None, keep_alive: None }
    }

    /// Reports the head, and the body so far as one input however many chunks it came in.
    pub(super) fn feed(&mut self, bytes: &[u8], inputs: &mut Vec<Input>) -> Result<(), String> {
        if self.partial.is_empty() {
            return self.decode(bytes, inputs);
        }
        self.partial.extend_from_slice(bytes);
        // Whatever is partial ends with a line, so a trickle is not parsed again byte by byte.
        if bytes.contains(&b'\n') || self.partial.len() > MAX_HEAD_BYTES {
            let joined = mem::take(&mut self.partial);
            self.decode(&joined, inputs)?;
        }
        Ok(())
    }

    pub(super) fn status(&self) -> Option<u16> {
        self.status
    }

    pub(super) fn is_done(&self) -> bool {
        self.stage == Stage::Done
    }

    /// How long the connection can wait for another request, if it can take one.
    pub(super) fn reusable_for(&self) -> Option<Duration> {
        self.keep_alive.filter(|_| self.is_done())
    }

    /// Judges the server's closing of the connection.
    pub(super) fn close(&self) -> Result<(), String> {
        match self.stage {
            Stage::UntilClose | Stage::Trailers | Stage::Done => Ok(()),
            _ => Err(format!("the connection was closed {}", self.position())),
        }
    }

    pub(super) fn broken(&self, error: &io::Error) -> String {
        format!("the connection failed {}: {error}", self.position())
    }

    fn position(&self) -> &'static str {
        if self.stage == Stage::Head { "before a response came" } else { "during the response" }
    }

    fn decode(&mut self, mut rest: &[u8], inputs: &mut Vec<Input>) -> Result<(), String> {
        let mut body = Vec::new();
        let mut outcome = Ok(());
        while !rest.is_empty() {
            match self.step(rest, &mut body, inputs) {
                Ok(Some((used, next))) => (rest, self.stage) = (&rest[used..], next),
                Ok(None) => self.partial = mem::take(&mut rest).to_vec(),
                Err(flaw) => (rest, outcome) = (&[], Err(flaw)),
            }
        }
        if !body.is_empty() {
            inputs.push(Input::data(self.channel, body));
        }
        outcome
    }

    fn step(&mut self, bytes: &[u8], body: &mut Vec<u8>, inputs: &mut Vec<Input>) -> Step {
        let mut take = |left: u64| {
            let count = usize::try_from(left).map_or(bytes.len(), |left| left.min(bytes.len()));
            body.reserve_exact(bytes.len());
            body.extend_from_slice(&bytes[..count]);
            (count, left - count as u64)
        };
        Ok(Some(match self.stage {
            Stage::Head => return self.head(bytes, inputs),
            Stage::UntilClose => (take(u64::MAX).0, Stage::UntilClose),
            Stage::Sized { left } => match take(left) {
                (used, 0) => (used, Stage::Done),
                (used, left) => (used, Stage::Sized { left }),
            },
            Stage::ChunkSize => return chunk_size(bytes),
            Stage::Chunk { left } => match take(left) {
                (used, 0) => (used, Stage::ChunkEnd),
                (used, left) => (used, Stage::Chunk { left }),
            },
            Stage::ChunkEnd => match bytes {
                [b'\r'] => return Ok(None),
                [b'\r', b'\n', ..] => (2, Stage::ChunkSize),
                [b'\n', ..] => (1, Stage::ChunkSize),
                _ => return Err(malformed("a chunk is longer than its stated size")),
            },
            Stage::Trailers => return trailers(bytes),
            Stage::Done => {
                // Bytes that nobody asked for would be taken for the next response.
                self.keep_alive = None;
                (bytes.len(), Stage::Done)
            }
        }))
    }

    fn head(&mut self, bytes: &[u8], inputs: &mut Vec<Input>) -> Step {
        let mut room = [const { MaybeUninit::uninit() }; MAX_HEADERS];
        let mut head = Response::new(&mut []);
        let parsed = ParserConfig::default()
            .allow_multiple_spaces_in_response_status_delimiters(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_space_before_first_header_name(true)
            // As in browsers, a line that is no field costs only itself.
            .ignore_invalid_headers_in_responses(true)
            .parse_response_with_uninit_headers(&mut head, bytes, &mut room);
        let used = match parsed {
            Ok(Status::Partial) => return unfinished(bytes),
            Ok(Status::Complete(used)) => within_limits(&bytes[..used])?,
            Err(httparse::Error::Version) => return Err(other_protocol(bytes)),
            Err(httparse::Error::TooManyHeaders) => {
                return Err(format!("the response has over {MAX_HEADERS} headers"));
            }
            Err(flaw) => return Err(malformed(flaw)),
        };
        let status = head.code.unwrap_or_default();
        match status {
            101 => return Err("the server switched to a protocol that was not asked for".into()),
            100..200 => return Ok(Some((used, Stage::Head))),
            // Whatever its framing: a proxy's consent to a tunnel has none (section 6.3).
            _ => (self.status, self.keep_alive) = (Some(status), keep_alive(&head)),
        }
        let body = if matches!(status, 204 | 304) { Stage::Done } else { framing(head.headers)? };
        let fields = head.headers.iter().map(|header| (header.name, unfold(header.value)));
        inputs.push(Input::head(self.channel, status, fields));
        Ok(Some((used, body)))
    }
}

/// A value with a space in place of each fold (section 5.2).
fn unfold(value: &[u8]) -> Cow<'_, [u8]> {
    if !value.contains(&b'\n') {
        return value.into();
    }
    let lines = value.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.collect::<Vec<_>>().join(&b' ').into()
}

/// Quotes only the first word, since a port that echoes would go on with the request's path.
fn other_protocol(bytes: &[u8]) -> String {
    let word = bytes.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or_default();
    match bytes {
        [21 | 22, 3, ..] => "the reply is not HTTP/1.1 but TLS: the URL may need https://".into(),
        [0, _, _, 4 | 7, ..] => "the reply is not HTTP/1.1 but HTTP/2, which is unsupported".into(),
        _ => {
            let start = word[..word.len().min(16)].escape_ascii();
            format!("the reply is not HTTP/1.1: it starts with \"{start}\"")
        }
    }
}

fn framing(headers: &[Header<'_>]) -> Result<Stage, String> {
    let mut chunked = false;
    for coding in list(headers, "transfer-encoding") {
        if coding.eq_ignore_ascii_case(b"chunked") {
            chunked = true;
        } else if !coding.eq_ignore_ascii_case(b"identity") {
            let coding = coding.escape_ascii();
            return Err(format!("the response has the unsupported Transfer-Encoding {coding}"));
        }
    }
    if chunked {
        return Ok(Stage::ChunkSize);
    }
    let mut lengths = list(headers, "content-length").map(number);
    match lengths.next() {
        None => Ok(Stage::UntilClose),
        Some(Some(left)) if lengths.all(|other| other == Some(left)) => {
            Ok(if left == 0 { Stage::Done } else { Stage::Sized { left } })
        }
        Some(_) => Err(malformed("its Content-Length is not one number")),
    }
}

fn keep_alive(head: &Response<'_, '_>) -> Option<Duration> {
    let says = |word| list(head.headers, "connection").any(|it| it.eq_ignore_ascii_case(word));
    if says(b"close") || (head.version == Some(0) && !says(b"keep-alive")) {
        return None;
    }
    let stated = list(head.headers, "keep-alive").find_map(|it| it.strip_prefix(b"timeout="));
    Some(stated.and_then(number).map_or(DEFAULT_KEEP_ALIVE, |seconds| {
        (Duration::from_secs(seconds) / 4 * 3).min(MAX_KEEP_ALIVE)
    }))
}

/// Section 7.1. Here too a bare LF ends a line.
fn chunk_size(bytes: &[u8]) -> Step {
    let (digits, rest) =
        bytes.split_at(bytes.iter().take_while(|it| it.is_ascii_hexdigit()).count());
    let size = str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let end = rest.iter().position(|&byte| byte == b'\n');
    match (size, rest[..end.unwrap_or(rest.len())].trim_ascii_start(), end) {
        (Some(_), [] | [b';', ..], None) => unfinished(bytes),
        (Some(left), [] | [b';', ..], Some(end)) => {
            let used = within_limits(&bytes[..=digits.len() + end])?;
            Ok(Some((used, if left == 0 { Stage::Trailers } else { Stage::Chunk { left } })))
        }
        _ => Err(malformed("a chunk's size is not a number")),
    }
}

/// Passes the fields after the last chunk, folded or not. Nothing in them is used.
fn trailers(bytes: &[u8]) -> Step {
    let mut used = 0;
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        used += line.len();
        match line {
            b"\n" | b"\r\n" => return Ok(Some((within_limits(&bytes[..used])?, Stage::Done))),
            [b' ' | b'\t', ..] => {}
            [.., b'\n'] if !line.contains(&b':') => {
                return Err(malformed("its body goes on after the last chunk"));
            }
            _ => {}
        }
    }
    unfinished(bytes)
}

fn unfinished(lines: &[u8]) -> Step {
    within_limits(lines).map(|_| None)
}

/// The length of `lines`. They are held to the same limits whether they came whole or in pieces.
fn within_limits(lines: &[u8]) -> Result<usize, String> {
    let count = || lines.iter().filter(|&&byte| byte == b'\n').count();
    if lines.len() > MAX_HEAD_BYTES {
        Err(format!("the response's headers are longer than {} KiB", MAX_HEAD_BYTES >> 10))
    } else if lines.len() > MAX_HEAD_LINES && count() > MAX_HEAD_LINES {
        Err(format!("the response's headers run over {MAX_HEAD_LINES} lines"))
    } else {
        Ok(lines.len())
    }
}

/// The comma-separated items of every header with this name.
fn list<'a>(headers: &'a [Header<'a>], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let named = headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    let items = named.flat_map(|header| header.value.split(|&byte| byte == b','));
    items.map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

fn number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn malformed(flaw: impl std::fmt::Display) -> String {
    format!("the response is not valid HTTP: {flaw}")
}

#[cfg(test)]
mod tests {
    use super::*;

    const OK: &str = "HTTP/1.1 200 OK\r\n";
    const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

    /// The decoder and its inputs, once it has had `text` in pieces of `size`.
    fn decode(text: &str, size: usize) -> Result<(Decoder, Vec<Input>), String> {
        let (mut decoder, mut inputs) = (Decoder::new(Channel::from(1)), Vec::new());
        text.as_bytes().chunks(size).try_for_each(|piece| decoder.feed(piece, &mut inputs))?;
        Ok((decoder, inputs))
    }

    #[test]
    fn the_body_is_the_same_wherever_the_bytes_are_cut() {
        let text =
            format!("HTTP/1.1 100 \r\n\r\n{CHUNKED}1;x=y\r\na\r\n1\r\n\n\r\n0\r\nT: 1\r\n\r\n");
        let channel = Channel::from(1);
        let head = Input::head(channel, 200, [("Transfer-Encoding", "chunked")]);
        let joined = [head.clone(), Input::data(channel, "a\n")];
        let apart = [head, Input::data(channel, "a"), Input::data(channel, "\n")];
        for size in 1..=text.len() {
            let (decoder, inputs) = decode(&text, size).unwrap();
            assert!(inputs == joined || inputs == apart, "pieces of {size}: {inputs:?}");
            assert_eq!(decoder.reusable_for(), Some(DEFAULT_KEEP_ALIVE), "pieces of {size}");
        }
    }

    #[test]
    fn a_close_at_any_byte_before_the_end_is_a_failure() {
        for text in
            [format!("{OK}Content-Length: 2\r\n\r\nab"), format!("{CHUNKED}1\r\na\r\n0\r\n")]
        {
            for end in 0..=text.len() {
                let (decoder, _) = decode(&text[..end], usize::MAX).unwrap();
                assert_eq!(decoder.close().is_ok(), end == text.len(), "{:?}", &text[..end]);
            }
        }
    }

    #[test]
    fn what_can_mean_only_one_thing_is_read() {
        for text in [
            "HTTP/1.1 200\nA: b\n c\nTransfer-Encoding: chunked\n\n2\nok\n0\n\n".to_owned(),
            format!("\r\n{OK} A :\r\n b \r\n\t c\r\nContent-Length:\r\n 2\r\n\r\nok"),
            format!(
                "{OK}{OK}(a): b\r\nA: b c\r\nContent-Length: 2\r\ncontent-length: 02\r\n\r\nok"
            ),
            format!(
                "{OK}A: b c\r\nContent-Length: 9\r\n{}2 \r\nok\r\n0\r\n\r\n",
                &CHUNKED[OK.len()..]
            ),
            format!("{OK}A: b c\r\n{}2\r\nok\r\n0\r\nT : a\r\n b\r\n\r\n", &CHUNKED[OK.len()..]),
        ] {
            for size in 1..=text.len() {
                let (decoder, inputs) = decode(&text, size).unwrap();
                let body: Vec<u8> =
                    inputs.iter().filter_map(Input::bytes).flatten().copied().collect();
                assert_eq!((inputs[0].header("a").next(), &*body), (Some("b c"), &b"ok"[..]));
                assert!(decoder.is_done(), "{text:?} in pieces of {size}");
            }
        }
    }

    #[test]
    fn a_connection_is_kept_only_as_long_as_the_server_keeps_it() {
        for (text, millis) in [
            ("HTTP/1.1 204 \r\n\r\n", Some(4000)),
            ("HTTP/1.1 204 \r\nKeep-Alive: timeout=2, max=9\r\n\r\n", Some(1500)),
            ("HTTP/1.1 204 \r\nKeep-Alive: timeout=18446744073709551615\r\n\r\n", Some(60_000)),
            ("HTTP/1.1 204 \r\nConnection: TE, Close\r\n\r\n", None),
            ("HTTP/1.0 204 \r\n\r\n", None),
            ("HTTP/1.0 204 \r\nConnection: Keep-Alive\r\n\r\n", Some(4000)),
            ("HTTP/1.1 204 \r\n\r\nleft over", None),
            ("HTTP/1.1 200 \r\n\r\nup to the close", None),
        ] {
            let (decoder, _) = decode(text, usize::MAX).unwrap();
            assert_eq!(decoder.reusable_for(), millis.map(Duration::from_millis), "{text:?}");
        }
    }

    #[test]
    fn a_head_that_trickles_in_is_parsed_a_bounded_number_of_times() {
        let folded = format!("{OK}A: b\r\n{}", " c\r\n".repeat(MAX_HEAD_LINES));
        assert!(decode(&folded, 4).err().unwrap().contains("over 512 lines"));
    }

    #[test]
    fn broken_framing_is_named() {
        let long = "a".repeat(MAX_HEAD_BYTES);
        for (text, cause) in [
            ("SSH-2.0-OpenSSH".to_owned(), "not HTTP/1.1: it starts with \"SSH-2.0"),
            ("POST /key HTTP/1.1".to_owned(), "starts with \"POST\""),
            ("\x15\x03\x01\0\x02".to_owned(), "https://"),
            ("\0\0\x06\x04\0".to_owned(), "HTTP/2"),
            (format!("{CHUNKED}0\r\n1\r\na\r\n"), "after the last chunk"),
            (format!("{CHUNKED}1x\r\n"), "size is not a number"),
            ("HTTP/1.1 101 \r\n\r\n".to_owned(), "switched"),
            (format!("{OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), "Content-Length"),
            (format!("{OK}Content-Length: -1\r\n\r\n"), "Content-Length"),
            (format!("{OK}Transfer-Encoding: gzip, chunked\r\n\r\n"), "Transfer-Encoding gzip"),
            (format!("{OK}A: {long}"), "128 KiB"),
            (format!("{OK}A: {long}\r\n\r\n"), "128 KiB"),
            (format!("{OK}{}\r\n", "A: b\r\n".repeat(MAX_HEADERS + 1)), "256 headers"),
            (format!("{OK}A: b\r\n{}\r\n", " c\r\n".repeat(MAX_HEAD_LINES)), "512 lines"),
            (format!("{CHUNKED}1;{long}"), "128 KiB"),
            (format!("{CHUNKED}1;{long}\r\n"), "128 KiB"),
            (format!("{CHUNKED}0\r\nT: {long}\r\n\r\n"), "128 KiB"),
            (format!("{CHUNKED}\r\n\r\n"), "size is not a number"),
            (format!("{CHUNKED}10000000000000000\r\n"), "size is not a number"),
            (format!("{CHUNKED}1\r\nab\r\n"), "longer than its stated size"),
        ] {
            for size in [7, usize::MAX] {
                let flaw = decode(&text, size).err().unwrap_or_default();
                assert!(flaw.contains(cause), "expected {cause:?}, got {flaw:?}");
            }
        }
    }
}
