//! Bytes that travel as base64: images, sounds and blobs.

use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::codec;
use crate::base::Error;

/// The base64 in a `data:` URL (RFC 2397), or in what Python's `str` makes of bytes.
fn unwrapped(text: &str) -> Option<&str> {
    let is = |part: Option<&str>, word| part.is_some_and(|it| it.trim().eq_ignore_ascii_case(word));
    match is(text.get(..5), "data:").then(|| text.split_once(',')).flatten() {
        Some((head, data)) => is(head.rsplit(';').next(), "base64").then_some(data),
        None => text.strip_prefix("b'")?.strip_suffix('\''),
    }
}

/// Some encoders break lines, some leave out the padding, and some use the URL-safe alphabet.
pub(super) fn from_base64(text: &str) -> Result<Vec<u8>, Error> {
    let digits =
        unwrapped(text.trim()).unwrap_or(text).bytes().filter(|byte| !byte.is_ascii_whitespace());
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        byte => byte,
    };
    let digits: Vec<u8> = digits.map(standard).collect();
    let padding = digits.iter().rev().take_while(|&&byte| byte == b'=').count();
    STANDARD_NO_PAD.decode(&digits[..digits.len() - padding]).map_err(|cause| {
        codec::invalid_reply(format_args!("the server's data is not base64: {cause}"))
    })
}
