//! Hiding secrets: the one mechanism for errors, logs and recordings.
//!
//! It works on text that is about to be read or stored, after every decision has been made from the
//! bytes as they came. `keys` says which values are secrets, and `echoes` finds them in a text.

mod echoes;
mod keys;
mod stream;

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use echoes::Pattern;

use crate::base::scan::Scanner;
use crate::base::{Json, scan};

pub(crate) use keys::Source;
pub use keys::names_credential;
pub use stream::HiddenStream;

const HIDDEN: &str = "[secret]";

/// Values that must not be shown, and the means to hide them in text that a peer has had a say in.
///
/// A value is found as it is, with JSON, percent or HTML escapes, and in Base64. Its parts are found
/// too, such as the token of `Bearer token` and the password in a URL. Cloning is cheap.
///
/// ```
/// let secrets = mcp_sansio::Secrets::new().value("k3y/one").variable("LOG_LEVEL", "warning");
/// assert_eq!(secrets.hide("warning: k3y%2Fone is wrong"), "warning: [secret] is wrong");
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Secrets(Option<Arc<Vec<Pattern>>>);

impl Secrets {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, a token or a password.
    pub fn value(self, secret: &str) -> Self {
        self.with(Source::Credential, secret)
    }

    /// Adds the value of a variable or an option, if its name or its shape is that of a key.
    pub fn variable(self, name: &str, value: &str) -> Self {
        self.with(Source::of_variable(name), value)
    }

    /// `text` with `[secret]` in place of each secret.
    pub fn hide(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.hide_bytes(text.as_bytes())).into()
    }

    /// The same for JSON, which stays JSON. A number that holds a secret becomes a string.
    pub fn hide_json(&self, json: &Json) -> Json {
        let (text, mut hidden) = (json.as_bytes(), Vec::new());
        let mut at = 0;
        while let Some(&first) = text.get(at) {
            let is_punctuation = first.is_ascii_whitespace() || b"{}[],:".contains(&first);
            let value = (!is_punctuation).then(|| Scanner::new(&text[at..]).value()).flatten();
            let token = &text[at..at + value.map_or(1, |value| value.end)];
            at += token.len();
            if is_punctuation || self.find(token).is_empty() {
                hidden.extend_from_slice(token);
            } else {
                let words = scan::string(token).map_or(HIDDEN.into(), |words| self.hide(&words));
                hidden.extend(serde_json::to_vec(&words).unwrap_or_default());
            }
        }
        Json(hidden.into())
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        if !other.patterns().is_empty() {
            Arc::make_mut(self.0.get_or_insert_default()).extend_from_slice(other.patterns());
        }
        self
    }

    pub(crate) fn with(mut self, source: Source, value: &str) -> Self {
        keys::each_key(source, value, &mut |key| {
            Pattern::add_forms(key, Arc::make_mut(self.0.get_or_insert_default()));
        });
        self
    }

    /// Adds what may be a key in the path or the query of a URL.
    pub(crate) fn with_target(self, target: &str) -> Self {
        keys::url_parts(target).fold(self, |all, (source, value)| all.with(source, value))
    }

    /// Overwrites each secret with letters and digits. The text keeps its length and its escapes,
    /// so that a replay meets the same limits and parses the same way.
    #[cfg(feature = "record")]
    pub(crate) fn mask(&self, text: &[u8]) -> Vec<u8> {
        let (mut masked, mut at) = (text.to_vec(), 0);
        for echo in self.find(text) {
            while at < echo.end {
                at += match &mut masked[at..] {
                    [b'\\', b'u', digits @ ..] if digits.len() >= 4 => {
                        if at >= echo.start {
                            digits[..4].copy_from_slice(b"0078");
                        }
                        6
                    }
                    [b'\\', ..] => 2,
                    [byte, ..] if at >= echo.start => {
                        *byte = mask_byte(*byte);
                        1
                    }
                    _ => 1,
                };
            }
        }
        masked
    }

    /// How many passes it takes to search a text.
    #[cfg(feature = "record")]
    pub(crate) fn forms(&self) -> usize {
        self.patterns().len()
    }

    fn hide_bytes(&self, text: &[u8]) -> Vec<u8> {
        let (mut hidden, mut at) = (Vec::with_capacity(text.len()), 0);
        for echo in self.find(text) {
            hidden.extend([&text[at..echo.start], HIDDEN.as_bytes()].into_iter().flatten());
            at = echo.end;
        }
        hidden.extend_from_slice(&text[at..]);
        hidden
    }

    fn patterns(&self) -> &[Pattern] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        echoes::find(self.patterns(), text)
    }
}

/// The sets of secrets that were last in use. A host may make a new one for each request.
#[derive(Default)]
pub(crate) struct Recent(Vec<Secrets>);

impl Recent {
    const KEPT: usize = 32;

    /// Says whether they are new.
    #[inline]
    pub(crate) fn note(&mut self, secrets: &Secrets) -> bool {
        !secrets.patterns().is_empty() && self.bring_forward(secrets)
    }

    #[cold]
    fn bring_forward(&mut self, secrets: &Secrets) -> bool {
        let known = self.0.iter().position(|it| it == secrets);
        known.map(|at| self.0.remove(at));
        self.0.truncate(Self::KEPT - 1);
        self.0.insert(0, secrets.clone());
        known.is_none()
    }

    pub(crate) fn add_to(&self, secrets: Secrets) -> Secrets {
        self.0.iter().fold(secrets, Secrets::and)
    }
}

/// What stands for one byte of a secret in a recording.
#[cfg(feature = "record")]
pub(crate) fn mask_byte(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' => b'1',
        // What gives a query, a cookie, JSON or a number its structure.
        _ if byte <= b' ' || b"&=;\"\\{}[],:.-".contains(&byte) => byte,
        _ => b'x',
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
