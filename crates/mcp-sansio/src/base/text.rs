//! Looking for words in a peer's bytes, and quoting those in a message for people.
//!
//! A quote never cuts a word. So a secret in it is there whole, where it can be found and hidden,
//! or not at all.

use alloc::string::String;
use alloc::vec::Vec;

/// The most bytes of a peer's text that one message quotes.
pub(crate) const EXCERPT: usize = 1024;

/// The start of `bytes` on one line, with nothing that a terminal or a log would act on.
pub fn excerpt(bytes: &[u8]) -> String {
    match bytes.get(..=EXCERPT) {
        Some(start) => excerpt_of_start(start),
        None => words_of(bytes),
    }
}

/// The same for the start of a longer text, whose last word may be unfinished.
pub(crate) fn excerpt_of_start(start: &[u8]) -> String {
    words_of(&start[..last_word(start)]) + "…"
}

fn words_of(bytes: &[u8]) -> String {
    // Without its zeros, UTF-16 can be read, and a secret in it found.
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    let words = text.split(|c: char| c.is_whitespace() || is_control(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Where `word` first stands in `text`. Each use of a library's search would bring a copy of its code.
#[inline(never)]
pub(crate) fn find(text: &[u8], word: &[u8]) -> Option<usize> {
    memchr::memmem::find(text, word)
}

pub(crate) fn mentions(text: impl AsRef<[u8]>, word: &str) -> bool {
    find(text.as_ref(), word.as_bytes()).is_some()
}

/// Whether a terminal acts on a character, or reorders the text around it (Unicode Standard Annex 9).
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{206F}')
}

/// Whether a word ends before this byte. Of UTF-8's leading bytes, these are the ones of
/// punctuation and of the scripts that are written without spaces.
pub(crate) fn ends_word(byte: u8) -> bool {
    byte <= b' ' || matches!(byte, b'"' | b',' | b'<' | b'>' | b'[' | b']' | b'{' | b'}' | 0xE0..)
}

/// Where the last word starts, which more text could continue.
pub(crate) fn last_word(text: &[u8]) -> usize {
    let separator = text.iter().rposition(|&byte| ends_word(byte));
    separator.map_or(0, |at| at + usize::from(text[at].is_ascii()))
}

/// The last [`EXCERPT`] bytes of a stream of any length.
#[derive(Debug, Default)]
pub(crate) struct Tail {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Tail {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.is_cut |= self.bytes.len() + bytes.len() > EXCERPT;
        let bytes = &bytes[bytes.len().saturating_sub(EXCERPT)..];
        self.bytes.drain(..(self.bytes.len() + bytes.len()).saturating_sub(EXCERPT));
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.is_cut = false;
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes, less a first word that has lost its start.
    pub(crate) fn whole_words(&self) -> &[u8] {
        let cut_word = self.bytes.iter().take_while(|&&byte| self.is_cut && !ends_word(byte));
        &self.bytes[cut_word.count()..]
    }

    /// The bytes as a quote.
    pub(crate) fn excerpt(&self) -> String {
        String::from(if self.is_cut { "…" } else { "" }) + &words_of(self.whole_words())
    }
}
