//! JSON strings to text.
//!
//! `serde_json` copies a string with escapes twice, and refuses half of a surrogate pair, which is
//! what a JavaScript server sends when it shortens a text in the middle of an emoji.

use alloc::string::String;

use memchr::memchr2;

/// Where the first quote or backslash is. Keys are short and escapes come in runs, so it is mostly
/// nearer than a vector search takes to start.
#[inline]
fn find_special(bytes: &[u8]) -> Option<usize> {
    let Some((&near, far)) = bytes.split_first_chunk() else {
        return bytes.iter().position(|byte| matches!(byte, b'"' | b'\\'));
    };
    let near = u128::from_le_bytes(near);
    match first_match(near, b'"') | first_match(near, b'\\') {
        0 => memchr2(b'"', b'\\', far).map(|found| size_of::<u128>() + found),
        marks => Some(marks.trailing_zeros() as usize / 8),
    }
}

/// Sets the top bit of the lowest byte of `word` that equals `byte`, and no bit below that.
#[inline]
fn first_match(word: u128, byte: u8) -> u128 {
    const ONES: u128 = u128::MAX / 255;
    let zero_where_equal = word ^ (ONES * u128::from(byte));
    zero_where_equal.wrapping_sub(ONES) & !zero_where_equal & (ONES << 7)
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
