//! TLS by rustls, trusting the platform's roots and any that the user adds.

use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use futures_rustls::TlsConnector;
use futures_rustls::client::TlsStream;
use futures_rustls::rustls::client::Resumption;
use futures_rustls::rustls::crypto::{CryptoProvider, ring};
use futures_rustls::rustls::pki_types::pem::PemObject;
use futures_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, TrustAnchor};
use futures_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use futures_rustls::rustls::{self, CertificateError, ClientConfig, RootCertStore};

use super::background::Background;
use super::socket::Socket;
use crate::sync::lock;

#[derive(Clone, Default)]
pub(crate) struct Tls {
    extra_roots: Vec<TrustAnchor<'static>>,
    identity: Option<Arc<CertifiedKey>>,
    /// Made at the first handshake, and shared by the sessions with these settings.
    config: OnceLock<Arc<ClientConfig>>,
}

impl Tls {
    pub(crate) fn add_roots(&mut self, pem: &[u8]) -> Result<(), String> {
        let mut store = RootCertStore::empty();
        for root in certificates(pem, "the root certificates")? {
            store.add(root).map_err(|error| format!("a root certificate is not valid: {error}"))?;
        }
        self.extra_roots.append(&mut store.roots);
        self.config.take();
        Ok(())
    }

    pub(crate) fn set_identity(&mut self, chain: &[u8], key: &[u8]) -> Result<(), String> {
        let chain = certificates(chain, "the client certificate")?;
        // The parser's own error can quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(without_bom(key))
            .map_err(|_| "could not read the client's key: it is not an unencrypted key in PEM")?;
        let identity = CertifiedKey::from_der(chain, key, &provider());
        self.identity = Some(Arc::new(identity.map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                "the client's key is not its certificate's".into()
            }
            error => format!("could not use the client certificate: {error}"),
        })?));
        self.config.take();
        Ok(())
    }

    pub(super) async fn handshake(
        &self,
        socket: Box<dyn Socket>,
        host: &str,
    ) -> Result<Box<dyn Socket>, String> {
        let name = ServerName::try_from(host.to_owned()).map_err(|error| error.to_string())?;
        let connector = TlsConnector::from(self.config().await.map_err(explain)?);
        Ok(Box::new(connector.connect(name, socket).await.map_err(explain)?))
    }

    async fn config(&self) -> io::Result<Arc<ClientConfig>> {
        let mut roots = platform_roots()?.get().await.clone();
        if let Some(config) = self.config.get() {
            return Ok(config.clone());
        }
        if !self.extra_roots.is_empty() {
            Arc::make_mut(&mut roots).extend(self.extra_roots.iter().cloned());
        }
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots);
        let mut config = match self.identity.clone().map(SingleCertAndKey::from) {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(identity)),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"http/1.1".into()];
        // The default sets room aside for many more servers than a session meets.
        config.resumption = Resumption::in_memory_sessions(32);
        Ok(self.config.get_or_init(|| config.into()).clone())
    }
}

impl Socket for TlsStream<Box<dyn Socket>> {
    fn is_quiet(&self) -> bool {
        let (socket, session) = self.get_ref();
        // A session stops wanting to read when it holds unread text or has been told of the close.
        session.wants_read() && socket.is_quiet()
    }
}

/// The provider that the host installed for the process, if it did, or else ring's.
fn provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is far lighter to build"
    )]
    let ring = || Arc::new(ring::default_provider());
    CryptoProvider::get_default().cloned().unwrap_or_else(ring)
}

type Roots = Background<Arc<RootCertStore>>;

/// Read once in a process, and only if it ever speaks TLS.
fn platform_roots() -> io::Result<Arc<Roots>> {
    static ROOTS: Mutex<Option<Arc<Roots>>> = Mutex::new(None);
    let mut roots = lock(&ROOTS);
    if let Some(roots) = &*roots {
        return Ok(roots.clone());
    }
    let loading = Background::start(|| {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(store)
    })?;
    Ok(roots.insert(loading).clone())
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let found = CertificateDer::pem_slice_iter(without_bom(pem)).collect::<Result<Vec<_>, _>>();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| format!("could not read {what}: expected \"BEGIN CERTIFICATE\" in PEM"))
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

fn explain(error: io::Error) -> String {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            "its certificate has an unknown issuer: no trusted root certificate signed it".into()
        }
        Some(rustls::Error::InvalidMessage(_)) => {
            "its reply is not TLS; the URL may need http:// in place of https://".into()
        }
        _ => error.to_string(),
    }
}
