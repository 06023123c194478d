//! Quoting a peer's bytes in a message for people.

use alloc::string::String;
use alloc::vec::Vec;

/// The most bytes of a peer's text that one message quotes.
pub(crate) const EXCERPT: usize = 1024;

/// Shorter text is too common to be taken for a secret.
pub(crate) const SHORTEST_SECRET: usize = 6;

/// The start of `bytes` on one line, with nothing that a terminal or a log would act on.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT)]);
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    let mut line = words.join(" ");
    if bytes.len() > EXCERPT {
        line.push('…');
    }
    line
}

/// Hides each of the `secrets` in turn, both whole and where an excerpt ends inside it.
pub(crate) fn scrub(text: &mut String, secrets: &[String]) {
    for secret in secrets {
        if text.contains(secret.as_str()) {
            *text = text.replace(secret.as_str(), "[secret]");
        }
        if text.contains('…') {
            let pieces = text.split_inclusive('…').flat_map(|piece| {
                before_cut_secret(piece, secret).map_or([piece, ""], |kept| [kept, "[secret]…"])
            });
            *text = pieces.collect();
        }
    }
}

/// What comes before `secret`, if `excerpt` was cut short inside it.
fn before_cut_secret<'a>(excerpt: &'a str, secret: &str) -> Option<&'a str> {
    let quoted = excerpt.strip_suffix('…')?.trim_end_matches(char::REPLACEMENT_CHARACTER);
    let mut lengths = (SHORTEST_SECRET..=quoted.len().min(secret.len())).rev();
    lengths.find_map(|length| quoted.strip_suffix(secret.get(..length)?))
}

/// The last [`EXCERPT`] bytes of a stream of any length.
#[derive(Debug, Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let bytes = &bytes[bytes.len().saturating_sub(EXCERPT)..];
        self.0.drain(..(self.0.len() + bytes.len()).saturating_sub(EXCERPT));
        self.0.extend_from_slice(bytes);
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}
