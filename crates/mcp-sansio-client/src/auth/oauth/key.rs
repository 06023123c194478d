//! Private keys, and the system's entropy.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcp_sansio::{Error, ErrorKind};
use mcp_sansio_oauth::Signer;
use ring::error::Unspecified;
use ring::rand::{self, SystemRandom};
use ring::rsa::PublicKeyComponents;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING as P256, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use serde_json::{Value, json};

/// A key for `private_key_jwt` or DPoP. A P-256 key signs with `ES256`, and an RSA key with `RS256`.
#[derive(Clone)]
pub struct PrivateKey {
    pair: Arc<Pair>,
    id: Option<String>,
}

enum Pair {
    P256(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

impl PrivateKey {
    /// Reads the first private key in `pem`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if there is none, or if it is of another kind.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, Error> {
        let pem = pem.as_ref();
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
        let invalid = |flaw| Error::new(ErrorKind::InvalidInput, format!("the private key {flaw}"));
        let pair = match PrivateKeyDer::from_pem_slice(pem) {
            Ok(PrivateKeyDer::Pkcs8(der)) => p256(der.secret_pkcs8_der())
                .or_else(|| RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).map(Pair::Rsa).ok()),
            Ok(PrivateKeyDer::Pkcs1(der)) => {
                RsaKeyPair::from_der(der.secret_pkcs1_der()).map(Pair::Rsa).ok()
            }
            Ok(_) => return Err(invalid("is not PKCS #8; `openssl pkey -in FILE` converts it")),
            Err(_) => return Err(invalid("is not in PEM, or is encrypted")),
        };
        pair.map(Self::new).ok_or_else(|| invalid("is neither P-256 nor RSA of 2048 to 4096 bits"))
    }

    /// Makes a new P-256 key, which lasts as long as this value and its clones.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if the system gives no entropy.
    #[cfg(feature = "dpop")]
    pub fn generate() -> Result<Self, Error> {
        let der = EcdsaKeyPair::generate_pkcs8(&P256, &SystemRandom::new()).map_err(no_entropy)?;
        p256(der.as_ref()).map(Self::new).ok_or_else(|| no_entropy(Unspecified))
    }

    /// Names the key (`kid`), for a provider that knows several of the client's.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    fn new(pair: Pair) -> Self {
        Self { pair: Arc::new(pair), id: None }
    }
}

fn p256(pkcs8: &[u8]) -> Option<Pair> {
    EcdsaKeyPair::from_pkcs8(&P256, pkcs8, &SystemRandom::new()).map(Pair::P256).ok()
}

impl Signer for PrivateKey {
    fn algorithm(&self) -> &str {
        match *self.pair {
            Pair::P256(_) => "ES256",
            Pair::Rsa(_) => "RS256",
        }
    }

    fn public_jwk(&self) -> Value {
        let text = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        match &*self.pair {
            Pair::P256(pair) => {
                // An uncompressed point is one byte of tag and then both coordinates.
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({"kty": "EC", "crv": "P-256", "x": text(x), "y": text(y)})
            }
            Pair::Rsa(pair) => {
                let PublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
                json!({"kty": "RSA", "n": text(&n), "e": text(&e)})
            }
        }
    }

    fn key_id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let random = SystemRandom::new();
        let signed = match &*self.pair {
            Pair::P256(pair) => pair.sign(&random, message).map(|signed| signed.as_ref().to_vec()),
            Pair::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature).map(|()| signature)
            }
        };
        signed.map_err(|_| Error::new(ErrorKind::InvalidInput, "the private key failed to sign"))
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PrivateKey").field(&self.algorithm()).finish()
    }
}

pub(super) fn random_seed() -> Result<[u8; 32], Error> {
    rand::generate(&SystemRandom::new()).map(rand::Random::expose).map_err(no_entropy)
}

fn no_entropy(_: Unspecified) -> Error {
    Error::new(ErrorKind::Unsupported, "the system gives no random numbers")
}
