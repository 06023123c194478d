//! Searching for a byte that is mostly a few places away.
//!
//! The benchmark's row "stdio, 64 in flight" needs it: `memchr` is slow to start on short strings.

use memchr::{memchr, memchr2};

const WORD: usize = size_of::<u64>();
/// Beyond this many words, a vector search is worth the time that it takes to start.
const NEAR_WORDS: usize = 4;

/// Where the first `byte` is.
#[inline(always)]
pub(crate) fn find(byte: u8, bytes: &[u8]) -> Option<usize> {
    find_any([byte], bytes, |bytes| memchr(byte, bytes))
}

/// Where the first `a` or `b` is.
#[inline(always)]
pub(crate) fn find_either(a: u8, b: u8, bytes: &[u8]) -> Option<usize> {
    find_any([a, b], bytes, |bytes| memchr2(a, b, bytes))
}

#[inline(always)]
fn find_any<const N: usize>(
    wanted: [u8; N],
    bytes: &[u8],
    vector_search: impl FnOnce(&[u8]) -> Option<usize>,
) -> Option<usize> {
    let mut rest = bytes;
    for passed in (0..NEAR_WORDS).map(|words| words * WORD) {
        let Some((&word, after)) = rest.split_first_chunk() else {
            let is_wanted = |byte: &u8| wanted.iter().any(|it| it == byte);
            return rest.iter().position(is_wanted).map(|at| passed + at);
        };
        let word = u64::from_le_bytes(word);
        match wanted.iter().fold(0, |marks, &byte| marks | first_match(word, byte)) {
            0 => rest = after,
            marks => return Some(passed + marks.trailing_zeros() as usize / 8),
        }
    }
    vector_search(rest).map(|at| NEAR_WORDS * WORD + at)
}

/// Sets the top bit of the lowest byte of `word` that equals `byte`, and no bit below that.
#[inline(always)]
fn first_match(word: u64, byte: u8) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    let zero_where_equal = word ^ (ONES * u64::from(byte));
    zero_where_equal.wrapping_sub(ONES) & !zero_where_equal & (ONES << 7)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_first_at_any_place_among_any_other_bytes() {
        for filler in (0..=u8::MAX).filter(|byte| !b"\r\n".contains(byte)) {
            let mut bytes = [filler; 48];
            for at in (0..bytes.len()).rev() {
                bytes[at] = b"\r\n"[at % 2];
                assert_eq!(find_either(b'\r', b'\n', &bytes), Some(at));
                assert_eq!(find_either(b'\r', b'\n', &bytes[..=at]), Some(at));
                assert_eq!(find_either(b'\r', b'\n', &bytes[..at]), None);
                assert_eq!(find(bytes[at], &bytes), Some(at));
                assert_eq!(find(bytes[at], &bytes[..at]), None);
            }
        }
    }
}
