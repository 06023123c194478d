//! The text that a JSON string stands for (RFC 8259, section 7).
//!
//! `serde_json` copies a string with escapes twice, and refuses half of a surrogate pair, which is
//! what a JavaScript server sends when it shortens a text in the middle of an emoji (section 8.2).

use alloc::borrow::Cow;
use alloc::string::String;

use super::search::find_either;

pub(crate) struct Decoded<'a> {
    pub(crate) text: Cow<'a, str>,
    /// The bytes that the string takes up, with its quotes.
    pub(crate) length: usize,
    /// Half of a surrogate pair was replaced by U+FFFD.
    pub(crate) had_lone_surrogate: bool,
}

/// The string that `json` starts with. It is copied only if it has an escape.
#[inline(always)]
pub(crate) fn decode(json: &str) -> Option<Decoded<'_>> {
    let inside = json.strip_prefix('"')?;
    let end = find_quote_or_escape(inside)?;
    if inside.as_bytes()[end] != b'"' {
        return unescape(inside);
    }
    Some(Decoded { text: inside[..end].into(), length: end + 2, had_lone_surrogate: false })
}

#[inline(always)]
fn find_quote_or_escape(text: &str) -> Option<usize> {
    find_either(b'"', b'\\', text.as_bytes())
}

/// Past this size a text grows in strides, so that it seldom moves again. Room for the whole rest of
/// the message would make many long texts cost their number times its size.
const LONG: usize = 16 << 10;
const STRIDE: usize = 32;

#[inline(never)]
fn unescape(inside: &str) -> Option<Decoded<'_>> {
    let (mut text, mut rest, mut had_lone_surrogate) = (String::with_capacity(64), inside, false);
    loop {
        let (plain, special) = rest.split_at(find_quote_or_escape(rest)?);
        let needed = text.len() + plain.len();
        if needed > LONG && needed + char::MAX.len_utf8() > text.capacity() {
            text.reserve_exact(rest.len().min(needed.saturating_mul(STRIDE)));
        }
        text.push_str(plain);
        if special.starts_with('"') {
            text.shrink_to_fit();
            let length = inside.len() - special.len() + 2;
            return Some(Decoded { text: text.into(), length, had_lone_surrogate });
        }
        let (character, length) = escape(special)?;
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        had_lone_surrogate |= character.is_none();
        rest = &special[length..];
    }
}

/// The character that the escape at the start of `text` stands for, if any, and its length.
fn escape(text: &str) -> Option<(Option<char>, usize)> {
    let character = match *text.as_bytes().get(1)? {
        same @ (b'"' | b'\\' | b'/') => same.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let first = code_unit(text)?;
            let second = text.get(6..).into_iter().filter_map(code_unit);
            let character = char::decode_utf16([first].into_iter().chain(second)).next()?.ok();
            return Some((character, 6 * character.map_or(1, char::len_utf16)));
        }
    };
    Some((Some(character), 2))
}

fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}
