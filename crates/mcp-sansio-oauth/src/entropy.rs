//! Unguessable values, all drawn from the seed that the embedder fed in.

use alloc::string::String;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

/// SHA-256 in counter mode.
pub(crate) struct Entropy {
    seed: [u8; 32],
    drawn: u64,
}

impl Entropy {
    pub(crate) fn new(seed: [u8; 32]) -> Self {
        Self { seed, drawn: 0 }
    }

    /// 256 fresh bits, as 43 characters that are safe in a URL.
    pub(crate) fn draw(&mut self) -> String {
        self.drawn += 1;
        fingerprint([&self.seed[..], &self.drawn.to_be_bytes()].concat())
    }
}

/// The SHA-256 of `bytes` in base64url, as PKCE, JWK thumbprints and DPoP all want it.
pub(crate) fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(bytes))
}
