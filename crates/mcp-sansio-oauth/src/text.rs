//! Keeping secrets out of messages, and a peer's text harmless in them.

use alloc::string::String;
use core::fmt;

use mcp_sansio::shared::excerpt;
use mcp_sansio::{Error, ErrorKind, Secrets};
use serde::{Deserialize, Serialize};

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
    excerpt(text.as_bytes())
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
