//! Signed JWTs, with the key left to the embedder.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcp_sansio::Error;
use serde_json::Value;

/// A private key. It stays outside the machine, since signing may draw on the system's entropy.
///
/// Its methods are called while the machine runs, so they must not block.
pub trait Signer: Send + Sync {
    /// The JWS algorithm, such as `ES256`.
    fn algorithm(&self) -> &str;

    /// The public key as a JWK, with only the members that its type requires (RFC 7638).
    fn public_jwk(&self) -> Value;

    /// The name by which the authorization server knows the key, if it has one.
    fn key_id(&self) -> Option<&str> {
        None
    }

    /// The JWS signature of `message`.
    ///
    /// # Errors
    /// Any, which fails the calls that wait for a credential.
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error>;
}

impl fmt::Debug for dyn Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} key", self.algorithm())
    }
}

pub(crate) fn sign(key: &dyn Signer, mut header: Value, claims: &Value) -> Result<String, Error> {
    header["alg"] = key.algorithm().into();
    let [header, claims] = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    let message = format!("{header}.{claims}");
    let signature = URL_SAFE_NO_PAD.encode(key.sign(message.as_bytes())?);
    Ok(format!("{message}.{signature}"))
}
