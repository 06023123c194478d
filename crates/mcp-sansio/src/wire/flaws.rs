//! Why a message can't be used.
//!
//! Results are passed on undecoded, so what no decoder would take has to be caught here.

use serde::de::IgnoredAny;

use super::scan::Scanner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    NotUtf8,
    CutSurrogate,
    Malformed,
    TooDeep,
    TooLarge,
}

impl Flaw {
    /// The flaw of one JSON value, if it has any.
    pub(crate) fn of(value: &[u8]) -> Option<Self> {
        let mut scanner = Scanner::checking(value);
        if scanner.value().is_none() || scanner.misspelt {
            Some(Self::Malformed)
        } else {
            Self::in_strings(value)
        }
    }

    /// The flaws that a scanner passes over. Most texts have no byte that calls for a closer look.
    pub(super) fn in_strings(text: &[u8]) -> Option<Self> {
        let note = |(high, control, escape): (u8, u8, u8), &byte: &u8| {
            (high | byte, control | u8::from(byte < b' '), escape | u8::from(byte == b'\\'))
        };
        let (high, control, escape) = text.iter().fold((0, 0, 0), note);
        if !high.is_ascii() && str::from_utf8(text).is_err() {
            Some(Self::NotUtf8)
        } else if control != 0 && serde_json::from_slice::<IgnoredAny>(text).is_err() {
            Some(Self::Malformed)
        } else if escape != 0 {
            Self::in_escapes(text)
        } else {
            None
        }
    }

    fn in_escapes(mut rest: &[u8]) -> Option<Self> {
        let unit = |escape: &[u8]| {
            let digits = escape.strip_prefix(b"\\u")?.get(..4)?;
            digits
                .iter()
                .try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
        };
        loop {
            rest = &rest[memchr::memchr(b'\\', rest)?..];
            let length = match unit(rest) {
                Some(0xD800..0xDC00) if matches!(unit(&rest[6..]), Some(0xDC00..0xE000)) => 12,
                Some(0xD800..0xE000) => return Some(Self::CutSurrogate),
                Some(_) => 6,
                None if rest.get(1).is_some_and(|byte| b"\"\\/bfnrt".contains(byte)) => 2,
                None => return Some(Self::Malformed),
            };
            rest = &rest[length..];
        }
    }
}
