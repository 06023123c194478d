//! Finds the parts of a JSON text without decoding or copying them.
//!
//! `serde_json` gives up on a whole text at its first flaw. This reads only the structure, so the
//! id of a message that is cut, nested too deep or not UTF-8 can still be found, and the call that
//! waits for it can be ended.

use alloc::borrow::Cow;
use alloc::string::String;
use core::ops::Range;

use serde::de::IgnoredAny;

use super::search::find;

/// A position in a JSON text. Every method returns `None` where the structure is broken.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
    /// The deepest nesting seen so far.
    pub(crate) deepest: usize,
    checks: bool,
    /// Something was passed that is not JSON, such as `NaN` or a missing comma. Only a
    /// [`checking`](Self::checking) scanner is sure to notice.
    pub(crate) misspelt: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Opening,
    Separator,
    Value,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, depth: 0, deepest: 0, checks: false, misspelt: false }
    }

    /// For the first pass over a text. Later ones needn't pay for the checks again.
    pub(crate) fn checking(text: &'a [u8]) -> Self {
        Self { checks: true, ..Self::new(text) }
    }

    pub(crate) fn position(&self) -> usize {
        self.at
    }

    pub(crate) fn text(&self, range: &Range<usize>) -> &'a [u8] {
        &self.text[range.clone()]
    }

    /// The next byte that isn't white space.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Passes `byte` if it comes next.
    #[inline]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Passes one value of any type, and says where it was.
    pub(crate) fn value(&mut self) -> Option<Range<usize>> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => self.string()?,
            b'{' | b'[' if self.checks => self.container::<true>()?,
            b'{' | b'[' => self.container::<false>()?,
            _ => self.at = self.atom(start),
        }
        (self.at > start).then_some(start..self.at)
    }

    /// Passes an object. `visit` gets each key as it is written, and must pass its value.
    pub(crate) fn object(
        &mut self,
        mut visit: impl FnMut(&mut Self, &'a [u8]) -> Option<()>,
    ) -> Option<()> {
        self.eat(b'{').then_some(())?;
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        while !self.eat(b'}') {
            (self.peek()? == b'"').then_some(())?;
            let start = self.at;
            self.string()?;
            let key = &self.text[start + 1..self.at - 1];
            self.eat(b':').then_some(())?;
            visit(self, key)?;
            (self.eat(b',') || self.peek()? == b'}').then_some(())?;
        }
        self.depth -= 1;
        Some(())
    }

    /// Passes an array. `visit` must pass one item each time.
    pub(crate) fn array(&mut self, mut visit: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.eat(b'[').then_some(())?;
        while !self.eat(b']') {
            visit(self)?;
            (self.eat(b',') || self.peek()? == b']').then_some(())?;
        }
        Some(())
    }

    #[inline(always)]
    fn string(&mut self) -> Option<()> {
        self.at = string_end(self.text, self.at + 1).ok()?;
        Some(())
    }

    /// The end of the number or literal that starts here.
    fn atom(&mut self, start: usize) -> usize {
        let rest = &self.text[start..];
        let sound = match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            [b'0', ..] => 1,
            _ => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        };
        let is_atom = |b: &&u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'+' | b'.');
        let length = sound + rest[sound..].iter().take_while(is_atom).count();
        self.misspelt |= (length == 0 || length > sound) && !is_json(&rest[..length]);
        start + length
    }

    fn container<const CHECKS: bool>(&mut self) -> Option<()> {
        // In locals, these stay in registers.
        let (text, mut at, mut depth) = (self.text, self.at, self.depth);
        let (mut last, mut misspelt) = (Token::Separator, false);
        loop {
            let byte = *text.get(at)?;
            at += 1;
            // Each token, and whether it may follow the last.
            let (token, fits) = match byte {
                b'"' => {
                    at = string_end(text, at).ok()?;
                    (Token::Value, last != Token::Value)
                }
                b',' | b':' if CHECKS => (Token::Separator, last == Token::Value),
                b'{' | b'[' => {
                    depth += 1;
                    self.deepest = self.deepest.max(depth);
                    (Token::Opening, last != Token::Value)
                }
                b'}' | b']' => {
                    depth -= 1;
                    (Token::Value, last != Token::Separator)
                }
                _ if !CHECKS => continue,
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                _ => {
                    at = self.atom(at - 1).max(at);
                    (Token::Value, last != Token::Value)
                }
            };
            (last, misspelt) = (token, misspelt | (CHECKS && !fits));
            if depth == self.depth {
                (self.at, self.misspelt) = (at, self.misspelt | misspelt);
                return Some(());
            }
        }
    }
}

#[inline(never)]
pub(crate) fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// From inside a string, the position after its closing quote. If `text` ends first, the error says
/// whether it ends between a backslash and the byte that it escapes.
#[inline(always)]
pub(crate) fn string_end(text: &[u8], mut at: usize) -> Result<usize, bool> {
    // Of a run of backslashes, every second one is itself escaped.
    let ends_in_escape =
        |run: &[u8]| run.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    loop {
        let rest = &text[at..];
        let Some(quote) = find(b'"', rest) else { return Err(ends_in_escape(rest)) };
        at += quote + 1;
        if !ends_in_escape(&rest[..quote]) {
            return Ok(at);
        }
    }
}

/// Visits the members of the object in `text`, up to any flaw. Says whether there was none.
pub(crate) fn members<'a>(text: &'a [u8], mut visit: impl FnMut(&'a [u8], &'a [u8])) -> bool {
    let each =
        |scanner: &mut Scanner<'a>, key| scanner.value().map(|value| visit(key, &text[value]));
    Scanner::new(text).object(each).is_some()
}

/// The value at `path` in nested objects. `null` counts as absent.
pub(crate) fn get<'a>(text: &'a [u8], path: &[&str]) -> Option<&'a [u8]> {
    path.iter().try_fold(text, |text, wanted| {
        let mut found = None;
        Scanner::new(text).object(|scanner, key| {
            let value = &text[scanner.value()?];
            if key_is(key, wanted) {
                found = Some(value);
                return None;
            }
            Some(())
        });
        found.filter(|value| *value != b"null")
    })
}

/// The string at `path` in nested objects.
pub(crate) fn get_string<'a>(text: &'a [u8], path: &[&str]) -> Option<Cow<'a, str>> {
    string(get(text, path)?)
}

/// Whether a key, as written, spells `wanted`. Some encoders escape every `/`.
pub(crate) fn key_is(key: &[u8], wanted: &str) -> bool {
    key == wanted.as_bytes()
        || (key.len() > wanted.len()
            && key.contains(&b'\\')
            && string(&[b"\"", key, b"\""].concat()).as_deref() == Some(wanted))
}

/// The name that a key, as written, spells.
pub(crate) fn key(key: &[u8]) -> Cow<'_, str> {
    let unescaped = || string(&[b"\"", key, b"\""].concat()).map(Cow::into_owned);
    key.contains(&b'\\')
        .then(unescaped)
        .flatten()
        .map_or_else(|| String::from_utf8_lossy(key), Cow::Owned)
}

/// The content of a JSON string.
pub(crate) fn string(value: &[u8]) -> Option<Cow<'_, str>> {
    let inside = value.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if inside.contains(&b'\\') {
        serde_json::from_slice::<String>(value).ok().map(Cow::Owned)
    } else {
        str::from_utf8(inside).ok().map(Cow::Borrowed)
    }
}

/// A whole number, however a loosely typed server spells it: `7`, `7.0`, `"7"` or `[7]`.
pub(crate) fn integer(value: &[u8]) -> Option<i64> {
    if (1..=18).contains(&value.len()) && value.iter().all(u8::is_ascii_digit) {
        return Some(value.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')));
    }
    let digits = str::from_utf8(value).ok()?.trim_matches(['"', '[', ']', ' ']);
    digits.parse().ok().or_else(|| {
        let float: f64 = digits.parse().ok()?;
        (float as i64 as f64 == float).then_some(float as i64)
    })
}

/// Whether `value` is one of the ways to write "nothing".
pub(crate) fn is_nothing(value: &[u8]) -> bool {
    match value {
        b"null" | b"false" | b"\"\"" => true,
        [b'{' | b'[', inside @ .., _] => inside.trim_ascii_start().is_empty(),
        _ => false,
    }
}
