//! Keeping secrets out of messages, and a peer's text harmless in them.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use mcp_sansio::{Error, ErrorKind, Secrets};
use serde::{Deserialize, Serialize};

/// The most characters of a peer's text that one message quotes.
const QUOTED: usize = 300;

/// Text that `Debug` doesn't show.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Secret(String);

impl Secret {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

pub(crate) fn unauthorized(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unauthorized, message)
}

/// The start of `text` on one line, with nothing that a terminal would act on or reorder.
pub(crate) fn quote(text: &str) -> String {
    let steers = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut characters = text.chars();
    let start: String = characters.by_ref().take(QUOTED).collect();
    let words = start.split(|c: char| c.is_whitespace() || c.is_control() || steers(c));
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    line.extend(characters.next().map(|_| '…'));
    line
}

/// Like [`quote`], for a peer that may be echoing the `secrets` that it was sent.
pub(crate) fn quote_without(text: &str, secrets: &[Secret]) -> String {
    let secrets = secrets.iter().map(Secret::expose).fold(Secrets::new(), Secrets::value);
    quote(&secrets.hide(text))
}

/// `text` as a value in a form or a query.
pub(crate) fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
