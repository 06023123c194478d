//! JSON strings to text.
//!
//! `serde_json` copies a string with escapes twice, and refuses half of a surrogate pair, which is
//! what a JavaScript server sends when it shortens a text in the middle of an emoji.

use alloc::string::String;

use crate::base::search::find_either;

#[inline]
fn find_special(bytes: &[u8]) -> Option<usize> {
    find_either(b'"', b'\\', bytes)
}

/// From the start of a string's content, all of it, unless it has an escape.
#[inline]
pub(super) fn plain(inside: &str) -> Option<&str> {
    let end = find_special(inside.as_bytes())?;
    (inside.as_bytes()[end] == b'"').then(|| &inside[..end])
}

/// Past this size a text grows in strides, so that it seldom moves again. Room for the whole rest of
/// the message would make many long texts cost their number times its size.
const LONG: usize = 16 << 10;
const STRIDE: usize = 32;

/// From the start of a string's content: the text that it stands for, how many bytes it takes up
/// with its closing quote, and whether half of a pair was replaced in it.
pub(super) fn unescape(inside: &str) -> Option<(String, usize, bool)> {
    let (mut text, mut rest, mut cut) = (String::with_capacity(64), inside, false);
    loop {
        let (plain, special) = rest.split_at(find_special(rest.as_bytes())?);
        let needed = text.len() + plain.len();
        if needed > LONG && needed + char::MAX.len_utf8() > text.capacity() {
            text.reserve_exact(rest.len().min(needed.saturating_mul(STRIDE)));
        }
        text.push_str(plain);
        if special.starts_with('"') {
            text.shrink_to_fit();
            return Some((text, inside.len() - special.len() + 1, cut));
        }
        let (character, length) = escape(special)?;
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        cut |= character.is_none();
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
