//! Finding a secret in a text, however the text spells it.
//!
//! Rather than list every spelling, both are read with their escapes undone, and then compared.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD};
use memchr::memmem;

/// A secret that is shorter than this counts only where it is a whole word.
const DISTINCTIVE: usize = 8;

/// One form of a secret.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Pattern {
    bytes: Vec<u8>,
    whole_word: bool,
}

impl Pattern {
    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Adds the forms of `key` that undoing escapes doesn't lead to.
    pub(super) fn add_forms(key: &str, all: &mut Vec<Self>) {
        let first = all.len();
        let mut add = |bytes: &[u8]| {
            if all[first..].iter().any(|known| known.bytes == bytes) {
                return;
            }
            let whole_word = bytes.len() < DISTINCTIVE
                || bytes.iter().all(u8::is_ascii_lowercase) && bytes.len() < 2 * DISTINCTIVE;
            let plain = unescape(bytes);
            all.extend(
                (plain != bytes && !plain.is_empty()).then_some(Self { bytes: plain, whole_word }),
            );
            all.push(Self { bytes: bytes.into(), whole_word });
        };
        add(key.as_bytes());
        // Within a longer text in Base64, it starts at one of three places in a group (RFC 4648, section 4).
        for skipped in (0..3).filter(|_| key.len() >= DISTINCTIVE) {
            let groups = key.as_bytes()[skipped..].as_chunks::<3>().0.as_flattened();
            add(STANDARD_NO_PAD.encode(groups).as_bytes());
            add(URL_SAFE_NO_PAD.encode(groups).as_bytes());
        }
        if key.len() >= DISTINCTIVE {
            add(key.to_ascii_lowercase().as_bytes());
            let digits = key.bytes().flat_map(|byte| [byte >> 4, byte & 15]);
            add(&digits.map(|digit| b"0123456789abcdef"[usize::from(digit)]).collect::<Vec<_>>());
        }
        // A server may shorten what it quotes.
        if key.len() >= 3 * DISTINCTIVE {
            add(&key.as_bytes()[..2 * DISTINCTIVE]);
        }
        // `Basic` credentials are a name and a password in Base64 (RFC 7617, section 2).
        let decoded =
            STANDARD_PAD_INDIFFERENT.decode(key).ok().and_then(|it| String::from_utf8(it).ok());
        if let Some((name, password)) = decoded.as_ref().and_then(|login| login.split_once(':')) {
            let secret = if password.is_empty() { name } else { password };
            (secret.len() >= DISTINCTIVE / 2).then(|| add(secret.as_bytes()));
        }
    }
}

/// Where the patterns are in `text`, in order and without overlaps.
pub(super) fn find(patterns: &[Pattern], text: &[u8]) -> Vec<Range<usize>> {
    let mut echoes = search(patterns, text);
    if !patterns.is_empty() && text.iter().any(|byte| b"\\%&+".contains(byte)) {
        let (mut written, mut read) = (0, 0);
        // From a place in the unescaped text to the same place in the text. Places only grow.
        let mut locate = |place: usize| {
            while read < place {
                let (length, meaning) = next_character(&text[written..]);
                (written, read) = (written + length, read + meaning.len());
            }
            written
        };
        let mut escaped = search(patterns, &unescape(text));
        escaped.iter_mut().for_each(|echo| *echo = locate(echo.start)..locate(echo.end));
        echoes = merged(echoes, &escaped);
    }
    echoes
}

fn search(patterns: &[Pattern], text: &[u8]) -> Vec<Range<usize>> {
    let is_in_word =
        |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric);
    let mut echoes = Vec::new();
    for pattern in patterns.iter().filter(|pattern| pattern.len() <= text.len()) {
        let places = memmem::find_iter(text, &pattern.bytes).map(|at| at..at + pattern.len());
        let more = Vec::from_iter(places.filter(|echo| {
            !pattern.whole_word
                || (!is_in_word(echo.start.checked_sub(1)) || ends_in_colour(&text[..echo.start]))
                    && !is_in_word(Some(echo.end))
        }));
        echoes = merged(echoes, &more);
    }
    echoes
}

/// Such as `[1;31m`, with which a log sets a value off (ECMA-48, section 8.3.117).
fn ends_in_colour(text: &[u8]) -> bool {
    let mut parameters = text.iter().rev().skip(1).take(24);
    text.ends_with(b"m")
        && parameters.find(|byte| !byte.is_ascii_digit() && **byte != b';') == Some(&b'[')
}

/// Makes one list of two that are each in order, and joins the echoes that overlap.
fn merged(known: Vec<Range<usize>>, more: &[Range<usize>]) -> Vec<Range<usize>> {
    if more.is_empty() {
        return known;
    }
    let mut all: Vec<Range<usize>> = Vec::new();
    let (mut known, mut more) = (known.iter().peekable(), more.iter().peekable());
    while let Some(next) = known
        .next_if(|it| more.peek().is_none_or(|other| it.start <= other.start))
        .or_else(|| more.next())
    {
        match all.last_mut() {
            Some(last) if next.start < last.end => last.end = last.end.max(next.end),
            _ => all.push(next.clone()),
        }
    }
    all
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    if text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-') {
        return text.into();
    }
    let mut plain = Vec::with_capacity(text.len());
    while !text.is_empty() {
        let (length, meaning) = next_character(text);
        match meaning {
            Meaning::Byte(byte) => plain.push(byte),
            Meaning::Char(c) => plain.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        text = &text[length..];
    }
    plain
}

enum Meaning {
    Byte(u8),
    Char(char),
}

impl Meaning {
    /// A form writes a space as `+`, so the two count as one.
    fn of(byte: u8) -> Self {
        Self::Byte(if byte == b'+' || byte.is_ascii_whitespace() { b' ' } else { byte })
    }

    fn of_code(code: u32) -> Option<Self> {
        let c = char::from_u32(code)?;
        Some(if c.is_ascii() { Self::of(c as u8) } else { Self::Char(c) })
    }

    fn len(&self) -> usize {
        if let Self::Char(c) = self { c.len_utf8() } else { 1 }
    }
}

/// How many bytes the first character of a text takes up, and what they stand for.
fn next_character(text: &[u8]) -> (usize, Meaning) {
    let escape = match text[0] {
        b'\\' => backslash_escape(text),
        b'%' => percent_escape(text),
        b'&' => html_escape(text),
        _ => None,
    };
    escape.unwrap_or((1, Meaning::of(text[0])))
}

/// JSON's escapes (RFC 8259, section 7). JSON within a string has more backslashes to each.
fn backslash_escape(text: &[u8]) -> Option<(usize, Meaning)> {
    let run = text.iter().take(7).take_while(|&&byte| byte == b'\\').count();
    match &text[run..] {
        [b'u', rest @ ..] => Some((run + 5, Meaning::of_code(number(rest.get(..4)?, 16)?)?)),
        [b'n' | b'r' | b't', ..] => Some((run + 1, Meaning::of(b' '))),
        [quoted @ (b'/' | b'"' | b'\''), ..] => Some((run + 1, Meaning::of(*quoted))),
        _ => Some((run, Meaning::of(b'\\'))),
    }
}

/// Percent-encoding (RFC 3986, section 2.1), once or twice.
fn percent_escape(text: &[u8]) -> Option<(usize, Meaning)> {
    let byte = |at: usize| Some((at + 2, Meaning::of(number(text.get(at..at + 2)?, 16)? as u8)));
    text.starts_with(b"%25").then(|| byte(3)).flatten().or_else(|| byte(1))
}

fn html_escape(text: &[u8]) -> Option<(usize, Meaning)> {
    let end = text.iter().take(10).position(|&byte| byte == b';')?;
    let code = match &text[1..end] {
        [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
        [b'#', digits @ ..] => number(digits, 10)?,
        b"amp" => b'&'.into(),
        b"apos" => b'\''.into(),
        b"gt" => b'>'.into(),
        b"lt" => b'<'.into(),
        b"quot" => b'"'.into(),
        _ => return None,
    };
    Some((end + 1, Meaning::of_code(code)?))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0, |sum, &digit| Some(sum * radix + char::from(digit).to_digit(radix)?))
}
