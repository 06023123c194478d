//! TLS by rustls, trusting the platform's roots and any that the user adds.

mod cache;
mod explain;
mod handshake;
mod pem;
mod roots;
mod trust;

use std::io;
use std::sync::{Arc, Mutex};

use futures_rustls::client::TlsStream;
use futures_rustls::rustls::client::Resumption;
use futures_rustls::rustls::crypto::{CryptoProvider, ring};
use futures_rustls::rustls::pki_types::{ServerName, TrustAnchor};
use futures_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use futures_rustls::rustls::{self, ClientConfig, RootCertStore};

use self::roots::Roots;
use self::trust::Trust;
use super::socket::Socket;
use crate::sync::lock;

#[derive(Clone, Default)]
pub(crate) struct Tls {
    extra_roots: Vec<TrustAnchor<'static>>,
    identity: Option<Arc<CertifiedKey>>,
    /// Made at the first handshake, and shared by the sessions with these settings.
    made: Arc<Mutex<Option<Made>>>,
}

struct Made {
    config: Arc<ClientConfig>,
    from: Arc<Roots>,
}

impl Tls {
    pub(crate) fn add_roots(&mut self, pem: &[u8]) -> Result<(), String> {
        let mut store = RootCertStore::empty();
        for root in pem::certificates(pem, "the root certificates")? {
            store.add(root).map_err(|error| format!("a root certificate is not valid: {error}"))?;
        }
        self.extra_roots.append(&mut store.roots);
        self.made = Arc::default();
        Ok(())
    }

    pub(crate) fn set_identity(&mut self, chain: &[u8], key: &[u8]) -> Result<(), String> {
        let chain = pem::certificates(chain, "the client certificate")?;
        let key = pem::key(key)
            .ok_or("could not read the client's key: it is not an unencrypted key in PEM")?;
        let identity = CertifiedKey::from_der(chain, key, &provider());
        self.identity = Some(Arc::new(identity.map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                "the client's key is not its certificate's".into()
            }
            error => format!("could not use the client certificate: {error}"),
        })?));
        self.made = Arc::default();
        Ok(())
    }

    pub(super) async fn handshake(
        &self,
        socket: Box<dyn Socket>,
        host: &str,
    ) -> Result<Box<dyn Socket>, String> {
        let name = ServerName::try_from(host.to_owned()).map_err(|error| error.to_string())?;
        let roots = cache::roots(provider()).await;
        let roots = roots.map_err(|error| format!("could not load the roots: {error}"))?;
        let config = self.config(&roots).map_err(|error| error.to_string())?;
        match handshake::run(config, name, socket).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => Err(failed(&error, host, &roots)),
        }
    }

    fn config(&self, roots: &Arc<Roots>) -> Result<Arc<ClientConfig>, rustls::Error> {
        let mut made = lock(&self.made);
        if let Some(made) = made.as_ref().filter(|made| Arc::ptr_eq(&made.from, roots)) {
            return Ok(made.config.clone());
        }
        let extra = roots::verifier(RootCertStore { roots: self.extra_roots.clone() }, provider());
        let trust = Trust {
            verifiers: extra.into_iter().chain(roots.verifier.clone()).collect(),
            algorithms: provider().signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(trust));
        let mut config = match self.identity.clone().map(SingleCertAndKey::from) {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(identity)),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"http/1.1".into()];
        // The default sets room aside for many more servers than a session meets.
        config.resumption = Resumption::in_memory_sessions(32);
        Ok(made.insert(Made { config: config.into(), from: roots.clone() }).config.clone())
    }
}

impl Socket for TlsStream<Box<dyn Socket>> {
    fn is_quiet(&self) -> bool {
        let (socket, session) = self.get_ref();
        // A session stops wanting to read when it holds unread text or has been told of the close.
        session.wants_read() && socket.is_quiet()
    }
}

/// Comes before a socket is opened, since loading needs a descriptor and the sockets that wait for
/// it could hold them all. It fails only for want of one. Any other fault is the handshake's to report.
pub(super) async fn load_roots() -> io::Result<()> {
    let Ok(roots) = cache::roots(provider()).await else { return Ok(()) };
    match roots.shortage {
        Some(code) => {
            cache::forget(&roots);
            Err(io::Error::from_raw_os_error(code))
        }
        None => Ok(()),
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

fn failed(error: &io::Error, host: &str, roots: &Arc<Roots>) -> String {
    let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref()) else {
        return error.to_string();
    };
    if matches!(error, rustls::Error::InvalidCertificate(_)) && !roots.faults.is_empty() {
        cache::forget(roots);
    }
    explain::failure(error, host, &roots.faults)
}
