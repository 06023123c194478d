//! What the whole process trusts: the platform's roots, or those that the environment names.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use futures_rustls::rustls::RootCertStore;
use futures_rustls::rustls::client::WebPkiServerVerifier;
use futures_rustls::rustls::client::danger::ServerCertVerifier;
use futures_rustls::rustls::crypto::CryptoProvider;

use super::pem;
use crate::http::descriptors::shortage;

const FILE: &str = "SSL_CERT_FILE";
const DIRECTORIES: &str = "SSL_CERT_DIR";

pub(super) struct Roots {
    pub(super) verifier: Option<Arc<dyn ServerCertVerifier>>,
    /// Why some are missing. That matters only to a server which none of the others vouches for.
    pub(super) faults: Vec<String>,
    /// The system's error, if some may be missing only because descriptors had run out.
    pub(super) shortage: Option<i32>,
}

impl Roots {
    /// May block.
    pub(super) fn load(provider: Arc<CryptoProvider>) -> Self {
        // A platform doesn't say why its roots are missing, and may load a part of them.
        let before = shortage();
        let roots = Self::of_environment(provider);
        Self { shortage: before.or_else(shortage).and_then(|it| it.raw_os_error()), ..roots }
    }

    /// The variables are read here because the platform's verifier follows them on
    /// neither Windows nor macOS, and elsewhere tells only its log what is wrong with them.
    fn of_environment(provider: Arc<CryptoProvider>) -> Self {
        let file = env::var_os(FILE).map(|path| (FILE, PathBuf::from(path), read_file as Read));
        let directories = env::var_os(DIRECTORIES).unwrap_or_default();
        let directories = env::split_paths(&directories)
            .filter(|path| !path.as_os_str().is_empty())
            .map(|path| (DIRECTORIES, path, read_directory as Read));
        let sources: Vec<_> = file.into_iter().chain(directories).collect();
        if sources.is_empty() {
            return Self::of_platform(provider);
        }
        let (mut store, mut faults) = (RootCertStore::empty(), Vec::new());
        for (variable, path, read) in sources {
            // That may be a key too, so it is not quoted.
            if path.to_string_lossy().contains("-----BEGIN") {
                faults.push(format!("{variable} holds PEM itself, where it takes a path"));
                continue;
            }
            let fault = match read(&path, &mut store) {
                Ok(0) => "holds no certificate in PEM".into(),
                Ok(_) => continue,
                Err(error) => format!("can't be read: {error}"),
            };
            faults.push(format!("{variable} names \"{}\", which {fault}", path.display()));
        }
        Self { verifier: verifier(store, provider), faults, shortage: None }
    }

    fn of_platform(provider: Arc<CryptoProvider>) -> Self {
        match rustls_platform_verifier::Verifier::new(provider) {
            Ok(verifier) => {
                Self { verifier: Some(Arc::new(verifier)), faults: Vec::new(), shortage: None }
            }
            Err(_) => {
                let fault = format!(
                    "no root certificates could be loaded from the system; install them (often \
                     the package ca-certificates), or name a file of them in {FILE}"
                );
                Self { verifier: None, faults: vec![fault], shortage: None }
            }
        }
    }
}

/// One that trusts these roots alone, if there are any.
pub(super) fn verifier(
    roots: RootCertStore,
    provider: Arc<CryptoProvider>,
) -> Option<Arc<dyn ServerCertVerifier>> {
    Some(WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build().ok()?)
}

/// Adds the roots at a path to the store, and counts them.
type Read = fn(&Path, &mut RootCertStore) -> io::Result<usize>;

fn read_file(path: &Path, store: &mut RootCertStore) -> io::Result<usize> {
    Ok(store.add_parsable_certificates(pem::each_certificate(&fs::read(path)?).flatten()).0)
}

fn read_directory(path: &Path, store: &mut RootCertStore) -> io::Result<usize> {
    let (mut count, mut failure) = (0, None);
    for entry in fs::read_dir(path)? {
        let file = entry?.path();
        if file.is_file() {
            match read_file(&file, store) {
                Ok(added) => count += added,
                Err(error) => failure = Some(format!("\"{}\": {error}", file.display())),
            }
        }
    }
    failure.map_or(Ok(count), |failure| Err(io::Error::other(failure)))
}
