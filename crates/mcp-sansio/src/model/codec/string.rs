//! JSON strings to text.
//!
//! `serde_json` copies a string with escapes twice, and refuses half of a surrogate pair, which is
//! what a JavaScript server sends when it shortens a text in the middle of an emoji.

use alloc::string::String;

use crate::wire::search::find_either;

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

/// From the start of a string's content, all of it as it is written.
pub(super) fn up_to_quote(inside: &str) -> Option<&str> {
    let (bytes, mut at) = (inside.as_bytes(), 0);
    loop {
        at += find_special(bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(&inside[..at]);
        }
        at += 2;
    }
}

/// The text that a string's content stands for, and whether half of a pair was replaced in it.
pub(super) fn unescape(mut rest: &str) -> Option<(String, bool)> {
    let (mut text, mut cut) = (String::with_capacity(rest.len()), false);
    while let Some(found) = find_special(rest.as_bytes()) {
        text.push_str(&rest[..found]);
        let (character, length) = escape(&rest[found..])?;
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        cut |= character.is_none();
        rest = &rest[found + length..];
    }
    text.push_str(rest);
    Some((text, cut))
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
