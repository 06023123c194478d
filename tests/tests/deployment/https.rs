mod roots;

use std::io::{self, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_client::Server;
use mcp_sansio_tests::each_adapter;
use rcgen::BasicConstraints::Unconstrained;
use rcgen::ExtendedKeyUsagePurpose::ClientAuth;
use rcgen::{IsCa, SanType, date_time_ymd};
use rustls::server::StoresServerSessions;

use crate::mock::{Authority, Origin, Then, listen, self_signed};
use crate::{assert_echoes, assert_fails, echo};

#[test]
fn an_extra_root_is_trusted_and_one_handshake_serves_many_calls() {
    let authority = Authority::new("ours");
    // A bundle as an editor on Windows saves it.
    let bundle = format!("\u{feff}{}{}", authority.pem(), Authority::new("other").pem());
    let large = "x".repeat(2 << 20);
    each_adapter(|adapter| {
        let origin = Origin::echoing(authority.server("localhost"));
        let server = origin.at("https://localhost").root_certificates(bundle.replace('\n', "\r\n"));
        let client = adapter.client(server);
        assert_echoes(&client);
        assert!(echo(&client, &large).unwrap() == large);
        assert_echoes(&client);
        assert_eq!(origin.accepted(), 1);
    });
}

#[test]
fn a_bad_certificate_is_named_with_its_remedy_and_gets_no_request() {
    let authority = Authority::new("ours");
    let flawed = |change| authority.issue_with("localhost", change);
    for (identity, cause, remedy) in [
        (Authority::new("ours").issue("localhost"), "not signed by the key", "SSL_CERT_FILE"),
        (
            authority.issue("elsewhere.test"),
            "not valid for name \"localhost\", only for \"elsewhere.test\";",
            "subjectAltName=DNS:localhost",
        ),
        (
            flawed(|it| it.subject_alt_names = vec![dns_name("\x1b[2J"); 500]),
            "\"\\u{1b}[2J\" and 496 more;",
            "use such a name",
        ),
        (
            flawed(|it| it.subject_alt_names.clear()),
            "has no subjectAltName",
            "subjectAltName=DNS:localhost",
        ),
        (flawed(|it| it.not_after = date_time_ymd(2001, 1, 1)), "expired", "days ago; renew"),
        (flawed(|it| it.not_before = date_time_ymd(3000, 1, 1)), "not valid yet", "clock"),
        (flawed(|it| it.extended_key_usages = vec![ClientAuth]), "not for servers", "serverAuth"),
    ] {
        let origin = Origin::echoing(Authority::server_with(identity, None));
        let server = origin.at("https://localhost").root_certificates(authority.pem());
        each_adapter(|adapter| {
            let error = assert_fails(&adapter.client(server.clone()), NotRun, cause);
            assert!(error.to_string().contains(remedy), "expected {remedy:?} in: {error}");
        });
        assert_eq!(origin.heads(), [""; 0]);
    }
}

fn dns_name(name: &str) -> SanType {
    SanType::DnsName(name.try_into().unwrap())
}

#[test]
fn the_platform_does_not_trust_a_stranger() {
    let origin = Origin::echoing(Authority::new("other").server("localhost"));
    let server = origin.at("https://localhost");
    for server in [server.clone(), server.root_certificates(Authority::new("ours").pem())] {
        each_adapter(|adapter| {
            assert_fails(&adapter.client(server.clone()), NotRun, "its certificate");
        });
    }
    assert_eq!(origin.heads(), [""; 0]);
}

#[test]
fn a_self_signed_certificate_is_trusted_once_it_is_no_authority_s() {
    let trusted = |is_ca| {
        let identity = self_signed("127.0.0.1", is_ca);
        let origin = Origin::echoing(Authority::server_with(identity.clone(), None));
        origin.at("https://127.0.0.1").root_certificates(identity.0)
    };
    // What `openssl req -x509` makes by itself, and with the remedy.
    let (plain, remade) = (trusted(IsCa::Ca(Unconstrained)), trusted(IsCa::ExplicitNoCa));
    let remedy = "-addext basicConstraints=critical,CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    each_adapter(|adapter| {
        assert_fails(&adapter.client(plain.clone()), NotRun, remedy);
        assert_echoes(&adapter.client(remade.clone()));
    });
}

#[test]
fn a_second_connection_resumes_without_the_certificate() {
    let authority = Authority::new("ours");
    let mut tls = authority.server("localhost").unwrap();
    let tickets = Arc::new(Tickets(tls.session_storage.clone(), AtomicUsize::new(0)));
    let config = Arc::get_mut(&mut tls).unwrap();
    (config.session_storage, config.send_tls13_tickets) = (tickets.clone(), 1);
    let origin = Origin::echoing(Some(tls));
    let server = origin.at("https://localhost").root_certificates(authority.pem());
    each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
    assert_eq!(tickets.1.load(Relaxed), origin.accepted() - 1);
}

/// A server's store of sessions, and how many were resumed from it.
#[derive(Debug)]
struct Tickets(Arc<dyn StoresServerSessions>, AtomicUsize);

impl StoresServerSessions for Tickets {
    fn put(&self, key: Vec<u8>, value: Vec<u8>) -> bool {
        self.0.put(key, value)
    }

    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.0.get(key)
    }

    fn take(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.0.take(key).inspect(|_| _ = self.1.fetch_add(1, Relaxed))
    }

    fn can_cache(&self) -> bool {
        true
    }
}

#[test]
fn a_close_during_the_handshake_is_named() {
    let port = listen(|mut socket| {
        socket.shutdown(Shutdown::Write)?;
        io::copy(&mut socket, &mut io::sink()).map(drop)
    });
    each_adapter(|adapter| {
        let client = adapter.client(Server::url(format!("https://127.0.0.1:{port}")));
        assert_fails(&client, NotRun, "failed: it closed the connection");
    });
}

#[test]
fn a_client_certificate_is_presented() {
    let (authority, clients) = (Authority::new("servers"), Authority::new("clients"));
    let origin =
        Origin::echoing(Authority::server_with(authority.issue("localhost"), Some(&clients)));
    let server = origin.at("https://localhost").root_certificates(authority.pem());
    let (certificate, key) = clients.issue("client");
    let both = format!("{key}{certificate}");
    each_adapter(|adapter| {
        assert_fails(&adapter.client(server.clone()), NotRun, "CertificateRequired");
        assert_echoes(&adapter.client(server.clone().client_certificate(&certificate, &key)));
        assert_echoes(&adapter.client(server.clone().client_certificate(&both, &both)));
    });
}

#[test]
fn https_to_a_plain_server_suggests_http() {
    let port = listen(|mut socket| {
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")?;
        io::copy(&mut socket, &mut io::sink()).map(drop)
    });
    each_adapter(|adapter| {
        let client = adapter.client(Server::url(format!("https://127.0.0.1:{port}")));
        assert_fails(&client, NotRun, "may need http://");
    });
}

#[test]
fn a_body_may_end_with_a_bare_close_of_the_socket() {
    let authority = Authority::new("ours");
    let origin = Origin::start(authority.server("localhost"), |mut call| {
        let head = "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n";
        call.send(&format!("{head}{}", call.answer), Then::Close)
    });
    let server = origin.at("https://localhost").root_certificates(authority.pem());
    each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
}
