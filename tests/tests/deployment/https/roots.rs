//! The roots of a process. Each test runs again in a process of its own, with its own variables.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs};

use mcp_sansio::Request;
use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_client::{Blocking, Client, ErrorKind, Server};
use mcp_sansio_tests::each_adapter;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};

use crate::mock::{Authority, Origin};
use crate::{assert_echoes, assert_fails, is_rerun, rerun};

const FILE: &str = "SSL_CERT_FILE";
const DIRECTORIES: &str = "SSL_CERT_DIR";

/// Reruns the test with each variable naming a path at which there is nothing yet. There, gives the
/// paths.
fn with<const N: usize>(variables: [&str; N]) -> Option<[PathBuf; N]> {
    if is_rerun() {
        return Some(variables.map(|name| env::var_os(name).unwrap().into()));
    }
    let directory = tempfile::tempdir().unwrap();
    let paths =
        variables.map(|name| format!("{}/{}", directory.path().display(), name.to_lowercase()));
    rerun(&variables.into_iter().zip(paths.iter().map(String::as_str)).collect::<Vec<_>>());
    None
}

/// A server, and the root that vouches for it.
fn server_and_root(issuer: &str) -> (Server, String) {
    let authority = Authority::new(issuer);
    (Origin::echoing(authority.server("127.0.0.1")).at("https://127.0.0.1"), authority.pem())
}

fn assert_trusted(server: &Server) {
    each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
}

fn assert_refused(server: &Server, cause: &str) {
    each_adapter(|adapter| drop(assert_fails(&adapter.client(server.clone()), NotRun, cause)));
}

#[track_caller]
fn assert_times_out(client: &Client<Blocking>) {
    let call = client.start(Request::list_tools().total_timeout(Duration::from_millis(200)));
    assert_eq!(call.wait().unwrap_err().kind(), ErrorKind::Timeout);
}

#[test]
fn the_variables_are_read_once_whatever_a_session_adds() {
    let Some([file, directory]) = with([FILE, DIRECTORIES]) else { return };
    let [in_file, in_directory, extra, unknown] = ["a", "b", "c", "d"].map(server_and_root);
    let broken = "-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----\n";
    fs::write(&file, format!("\u{feff}{}{broken}", in_file.1)).unwrap();
    fs::create_dir_all(directory.join("nested")).unwrap();
    fs::write(directory.join("README"), "no certificate").unwrap();
    fs::write(directory.join("b.pem"), in_directory.1).unwrap();
    assert_trusted(&in_file.0);

    fs::remove_file(file).and(fs::remove_dir_all(directory)).unwrap();
    assert_trusted(&extra.0.clone().root_certificates(&extra.1));
    assert_refused(&extra.0, "has an unknown issuer");
    assert_refused(&unknown.0.root_certificates(&extra.1), "in SSL_CERT_FILE");
    assert_trusted(&in_file.0.root_certificates(&extra.1));
    assert_trusted(&in_directory.0);
}

#[test]
fn a_bad_file_is_named_until_it_is_mended() {
    let Some([file]) = with([FILE]) else { return };
    let (server, root) = server_and_root("ours");
    let named = |fault: &str| format!("SSL_CERT_FILE names \"{}\", which {fault}", file.display());
    let unreadable = || named(&format!("can't be read: {}", fs::read(&file).unwrap_err()));
    assert_trusted(&server.clone().root_certificates(&root));
    assert_refused(&server, &unreadable());
    fs::create_dir(&file).unwrap();
    assert_refused(&server, &unreadable());
    fs::remove_dir(&file).unwrap();
    for text in ["", "<html>", &root[..root.len() / 2]] {
        fs::write(&file, text).unwrap();
        assert_refused(&server, &named("holds no certificate"));
    }
    fs::write(&file, root).unwrap();
    assert_trusted(&server);
}

#[test]
fn a_bad_directory_is_named_and_costs_no_other_root() {
    let Some([file, directory]) = with([FILE, DIRECTORIES]) else { return };
    let [in_file, in_directory] = ["a", "b"].map(server_and_root);
    let named =
        |fault: &str| format!("SSL_CERT_DIR names \"{}\", which {fault}", directory.display());
    fs::write(file, in_file.1).unwrap();
    assert_trusted(&in_file.0);
    let absent = format!("can't be read: {}", fs::read_dir(&directory).unwrap_err());
    assert_refused(&in_directory.0, &named(&absent));
    fs::create_dir(&directory).unwrap();
    assert_refused(&in_directory.0, &named("holds no certificate"));
    fs::write(directory.join("b.pem"), in_directory.1).unwrap();
    assert_trusted(&in_directory.0);
}

#[test]
fn a_variable_that_is_set_to_nothing_is_named() {
    if !is_rerun() {
        return rerun(&[(FILE, ""), (DIRECTORIES, "")]);
    }
    assert_refused(&server_and_root("ours").0, "verified: SSL_CERT_FILE names \"\", which can't");
}

#[cfg(unix)]
#[test]
#[expect(unsafe_code, reason = "std can't fork")]
fn a_load_that_hangs_holds_up_no_deadline_other_session_or_fork() {
    let Some([file]) = with([FILE]) else { return };
    let ((server, root), plain) = (server_and_root("ours"), Origin::echoing(None));
    // Opening it blocks, as on a mount that is gone.
    assert!(std::process::Command::new("mkfifo").arg(&file).status().unwrap().success());
    each_adapter(|adapter| {
        assert_times_out(&adapter.client(server.clone()));
        assert_echoes(&adapter.client(plain.server()));
    });

    fs::remove_file(&file).and(fs::write(&file, root)).unwrap();
    // SAFETY: the child runs only the closure, and leaves without running the parent's destructors.
    let status = unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(20);
            let calls = std::panic::AssertUnwindSafe(|| assert_trusted(&server));
            libc::_exit(std::panic::catch_unwind(calls).is_err().into());
        }
        libc::waitpid(child, &mut status, 0);
        status
    };
    assert_eq!(status, 0);
}

#[test]
fn a_verification_that_hangs_holds_up_no_deadline_or_other_session() {
    let Some([]) = with([]) else { return };
    let ((server, root), plain) = (server_and_root("ours"), Origin::echoing(None));
    #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
    let ring = rustls::crypto::ring::default_provider();
    let algorithms = ring.signature_verification_algorithms;
    let gated = algorithms.all.iter().map(|&it| &*Box::leak(Box::new(Gated(it))) as _);
    let algorithms =
        WebPkiSupportedAlgorithms { all: gated.collect::<Vec<_>>().leak(), ..algorithms };
    let provider = CryptoProvider { signature_verification_algorithms: algorithms, ..ring };
    provider.install_default().unwrap();
    each_adapter(|adapter| {
        // Settings of its own, so that there is no earlier session to resume.
        let client = adapter.client(server.clone().root_certificates(&root));
        let shut = GATE.lock().unwrap();
        assert_times_out(&client);
        assert_echoes(&adapter.client(plain.server()));
        drop(shut);
        assert_echoes(&client);
    });
}

static GATE: Mutex<()> = Mutex::new(());

/// Checks a certificate's signature once the gate is open.
#[derive(Debug)]
struct Gated(&'static dyn SignatureVerificationAlgorithm);

impl SignatureVerificationAlgorithm for Gated {
    fn verify_signature(&self, key: &[u8], text: &[u8], by: &[u8]) -> Result<(), InvalidSignature> {
        drop(GATE.lock());
        self.0.verify_signature(key, text, by)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

#[cfg(unix)]
#[test]
#[expect(unsafe_code, reason = "std can't set a limit")]
fn sessions_that_use_up_the_descriptors_still_get_the_roots() {
    if !is_rerun() {
        let (authority, file) = (Authority::new("ours"), tempfile::NamedTempFile::new().unwrap());
        let url =
            format!("https://127.0.0.1:{}", Origin::echoing(authority.server("127.0.0.1")).port);
        fs::write(&file, authority.pem()).unwrap();
        return rerun(&[("URL", &url), (FILE, file.path().to_str().unwrap())]);
    }
    // SAFETY: the limit outlives the call, and this process runs no other test.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 32, rlim_max: 32 }) };
    let server = Server::url(env::var("URL").unwrap());
    each_adapter(|adapter| {
        let clients: Vec<_> = (0..60).map(|_| adapter.client(server.clone())).collect();
        let calls: Vec<_> = clients.iter().map(|it| it.start(Request::list_tools())).collect();
        calls.into_iter().for_each(|call| assert_eq!(call.wait().unwrap().tools.len(), 1));
    });
}

#[test]
fn a_key_in_place_of_a_path_is_not_quoted() {
    if !is_rerun() {
        return rerun(&[(FILE, "-----BEGIN PRIVATE KEY-----\nhush\n-----END PRIVATE KEY-----")]);
    }
    let client = mcp_sansio_tests::Adapter::Blocking.client(server_and_root("a").0);
    let error = assert_fails(&client, NotRun, "SSL_CERT_FILE holds PEM itself");
    assert!(!error.to_string().contains("hush"), "{error}");
}
