//! Certificates and keys in PEM, as an editor may have saved them.

use futures_rustls::rustls::pki_types::pem::{Error, PemObject};
use futures_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Fails unless there is a certificate, and all can be read.
pub(super) fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let found = each_certificate(pem).collect::<Result<Vec<_>, _>>();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| format!("could not read {what}: expected \"BEGIN CERTIFICATE\" in PEM"))
}

pub(super) fn each_certificate(
    pem: &[u8],
) -> impl Iterator<Item = Result<CertificateDer<'static>, Error>> {
    CertificateDer::pem_slice_iter(without_bom(pem))
}

/// The parser's own error is left out, since it can quote a line of the key.
pub(super) fn key(pem: &[u8]) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(without_bom(pem)).ok()
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}
