//! Why a message can't be used.
//!
//! Results are passed on undecoded, so what no decoder would take has to be caught here.

use alloc::string::String;
use alloc::vec::Vec;

use crate::base::scan::{Scanner, is_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// RFC 8259, section 8.1.
    NotUtf8,
    /// An escape stands for half of a surrogate pair (RFC 8259, section 8.2).
    CutSurrogate,
    Malformed,
    /// A parser may limit the nesting and the size of what it accepts (RFC 8259, section 9).
    TooDeep,
    TooLarge,
}

impl Flaw {
    /// The flaw of one JSON value, if it has any.
    pub(crate) fn of(value: &[u8]) -> Option<Self> {
        let mut scanner = Scanner::checking(value);
        if scanner.value().is_none() || scanner.is_malformed {
            Some(Self::Malformed)
        } else {
            Self::in_strings(value)
        }
    }

    /// The flaws that a scanner passes over. Most texts have no byte that calls for a closer look.
    pub(super) fn in_strings(text: &[u8]) -> Option<Self> {
        const BLOCK: usize = 32;
        let note = |(high, control, escape): (u8, u8, u8), &byte: &u8| {
            (high | byte, control | u8::from(byte < b' '), escape | u8::from(byte == b'\\'))
        };
        // Whole blocks go through vector instructions, so the last one overlaps the one before it.
        let (high, control, escape) = match text.last_chunk::<BLOCK>() {
            Some(last) => {
                let blocks = text.as_chunks::<BLOCK>().0.as_flattened();
                last.iter().fold(blocks.iter().fold((0, 0, 0), note), note)
            }
            None => text.iter().fold((0, 0, 0), note),
        };
        if !high.is_ascii() && simdutf8::basic::from_utf8(text).is_err() {
            Some(Self::NotUtf8)
        } else if control != 0 && !is_json(text) {
            Some(Self::Malformed)
        } else if escape != 0 && has_rare_escape(text) {
            Self::in_escapes(text).map(|(flaw, _)| flaw)
        } else {
            None
        }
    }

    /// Checks each escape against RFC 8259, section 7. Gives the text from the first bad one on, too.
    fn in_escapes(mut rest: &[u8]) -> Option<(Self, &[u8])> {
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
                Some(0xD800..0xE000) => return Some((Self::CutSurrogate, rest)),
                Some(_) => 6,
                None if rest.get(1).is_some_and(|byte| b"\"\\/bfnrt".contains(byte)) => 2,
                None => return Some((Self::Malformed, rest)),
            };
            rest = &rest[length..];
        }
    }
}

/// The JSON with U+FFFD for whatever in its strings is not Unicode.
#[cold]
pub(super) fn mend(json: &[u8]) -> Vec<u8> {
    let (mut mended, mut at) = (String::from_utf8_lossy(json).into_owned().into_bytes(), 0);
    while let Some((Flaw::CutSurrogate, rest)) = Flaw::in_escapes(&mended[at..]) {
        at = mended.len() - rest.len();
        mended[at..at + 6].copy_from_slice(br"\ufffd");
    }
    mended
}

/// Whether a backslash is followed by anything but what prose and code mostly need.
fn has_rare_escape(text: &[u8]) -> bool {
    let is_rare = |(&first, &second): (&u8, &u8)| {
        b"nrt\"\\".iter().fold(first == b'\\', |rare, &common| rare & (second != common))
    };
    // An early exit would keep this from being vectorized.
    text.iter().zip(&text[1..]).fold(0, |any, pair| any | u8::from(is_rare(pair))) != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flaw_is_found_at_any_place_in_a_string_of_any_length() {
        for length in 4..56 {
            let mut text = alloc::vec![b'x'; length];
            (text[0], text[length - 1]) = (b'"', b'"');
            assert_eq!(Flaw::of(&text), None);
            for at in 1..length - 2 {
                for (byte, flaw) in
                    [(0xFF, Flaw::NotUtf8), (0x1F, Flaw::Malformed), (b'\\', Flaw::Malformed)]
                {
                    text[at] = byte;
                    assert_eq!(Flaw::of(&text), Some(flaw), "{byte} at {at} of {length}");
                }
                text[at] = b'x';
            }
        }
    }
}
