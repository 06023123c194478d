//! Hiding secrets in a stream, whose chunks can end in the middle of one.

use alloc::vec::Vec;
use core::{fmt, mem};

use super::Secrets;
use crate::base::{ends_word, last_word};

/// Hides [`Secrets`] in bytes that come in chunks, such as a server's stderr.
///
/// A chunk's last word is held back until the next chunk shows how it ends.
#[derive(Default)]
pub struct HiddenStream {
    held: Vec<u8>,
    /// How much of a word is held back even if no known secret is that long.
    least_reach: usize,
}

impl HiddenStream {
    /// For a stream that may itself bring a secret, which is known as one only once its line has ended.
    #[cfg(feature = "record")]
    pub(crate) fn bringing_secrets() -> Self {
        Self { held: Vec::new(), least_reach: 1024 }
    }

    /// Takes a chunk, and gives what can be shown by now.
    pub fn push(&mut self, secrets: &Secrets, chunk: &[u8]) -> Vec<u8> {
        secrets.hide_bytes(&self.whole_words(secrets, chunk))
    }

    /// Gives the rest, once the stream has ended.
    pub fn finish(&mut self, secrets: &Secrets) -> Vec<u8> {
        secrets.hide_bytes(&self.rest())
    }

    /// Takes a chunk, and gives the stream up to a place that is inside no secret.
    pub(crate) fn whole_words(&mut self, secrets: &Secrets, chunk: &[u8]) -> Vec<u8> {
        // The longest that an echo can be, with every byte escaped.
        let reach =
            secrets.patterns().iter().map(|it| it.len() * 8).fold(self.least_reach, usize::max);
        self.held.extend_from_slice(chunk);
        if self.held.len() < 2 * reach && !chunk.iter().any(|&byte| ends_word(byte)) {
            return Vec::new();
        }
        let cut = last_word(&self.held).max(self.held.len().saturating_sub(reach));
        let across =
            secrets.find(&self.held).into_iter().find(|echo| echo.start < cut && cut < echo.end);
        let rest = self.held.split_off(across.map_or(cut, |echo| echo.end));
        mem::replace(&mut self.held, rest)
    }

    #[cfg(feature = "record")]
    pub(crate) fn held(&self) -> usize {
        self.held.len()
    }

    pub(crate) fn rest(&mut self) -> Vec<u8> {
        mem::take(&mut self.held)
    }
}

impl fmt::Debug for HiddenStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HiddenStream").finish_non_exhaustive()
    }
}
