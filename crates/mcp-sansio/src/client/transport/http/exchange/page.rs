//! What a gateway's error page says, without its markup.

use alloc::string::String;
use alloc::vec::Vec;

use memchr::{memchr, memmem};

use crate::base::{excerpt, excerpt_of_start};

/// How much of a page is kept, since its styles come before its words.
pub(super) const MOST_BYTES: usize = 64 << 10;
/// How much of its text is quoted.
const QUOTED_BYTES: usize = 300;

/// The first words of a web page, or `None` if this is no page or has no words. Unless the page
/// `is_whole`, text that runs to its end is left out, since it may be part of a secret.
pub(super) fn visible_text(page: &[u8], is_whole: bool) -> Option<String> {
    page.trim_ascii_start().strip_prefix(b"<")?;
    let lower = page.to_ascii_lowercase();
    let (mut at, mut last, mut text) = (0, &[][..], Vec::new());
    while let Some(length) = memchr(b'<', &page[at..])
        .or((is_whole && page.len() < MOST_BYTES).then_some(page.len() - at))
    {
        let words = page[at..at + length].trim_ascii();
        // A heading often repeats the title.
        if !words.is_empty() && words != last {
            text.extend_from_slice(words);
            text.push(b' ');
            last = words;
        }
        let tag = &lower[at + length..];
        let hidden = [("<style", "</style>"), ("<script", "</script>"), ("<!--", "-->")];
        let end = hidden
            .iter()
            .find(|(start, _)| tag.starts_with(start.as_bytes()))
            .map_or(">", |it| it.1);
        let Some(inside) = memmem::find(tag, end.as_bytes()) else { break };
        at += length + inside + end.len();
    }
    let quote = text.get(..=QUOTED_BYTES).map_or_else(|| excerpt(&text), excerpt_of_start);
    (!quote.is_empty()).then_some(quote)
}

#[cfg(test)]
mod tests {
    use super::visible_text;

    #[test]
    fn only_the_words_of_a_page_are_quoted() {
        for (page, is_whole, expected) in [
            ("<title>502</title><h1>502</h1><hr>nginx", true, Some("502 nginx")),
            ("<title>502</title><h1>502</h1><hr>ngi", false, Some("502")),
            ("<STYLE>a>b{}</STYLE><!-- <p>x --><p>Suspended</p>", true, Some("Suspended")),
            ("<title>Error</title><script>1<2", true, Some("Error")),
            ("<html><form></form></html>", true, None),
            ("1 < 2", true, None),
        ] {
            assert_eq!(visible_text(page.as_bytes(), is_whole).as_deref(), expected, "{page}");
        }
    }
}
