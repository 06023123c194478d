use std::io::{self, Write};

use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_client::Server;
use mcp_sansio_tests::each_adapter;

use crate::mock::{Authority, Origin, Then, listen};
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

#[cfg(unix)]
#[test]
fn the_platform_s_roots_are_trusted() {
    if crate::is_rerun() {
        let url = std::env::var("URL").unwrap();
        return each_adapter(|adapter| assert_echoes(&adapter.client(Server::url(&url))));
    }
    let authority = Authority::new("ours");
    let origin = Origin::echoing(authority.server("127.0.0.1"));
    let store = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&store, authority.pem()).unwrap();
    let url = format!("https://127.0.0.1:{}", origin.port);
    crate::rerun(&[("URL", &url), ("SSL_CERT_FILE", store.path().to_str().unwrap())]);
}

#[test]
fn a_bad_certificate_is_named_and_gets_no_request() {
    let authority = Authority::new("ours");
    for (identity, cause) in [
        (Authority::new("other").issue("localhost"), "unknown issuer"),
        (authority.issue("elsewhere.test"), "not valid for name \"localhost\""),
        (authority.issue_until("localhost", 2001), "expired"),
    ] {
        let origin = Origin::echoing(Authority::server_with(identity, None));
        let server = origin.at("https://localhost").root_certificates(authority.pem());
        each_adapter(|adapter| drop(assert_fails(&adapter.client(server.clone()), NotRun, cause)));
        assert_eq!(origin.heads(), [""; 0]);
    }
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
