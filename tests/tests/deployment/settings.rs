use mcp_sansio_client::{ErrorKind, Server};
use mcp_sansio_tests::each_adapter;

use crate::assert_echoes;
use crate::mock::{Authority, Origin};

#[test]
fn extra_headers_go_with_every_request() {
    let origin = Origin::echoing(None);
    let server = origin.server().header("X-Api-Key", "secret");
    each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
    let host = format!("\r\nHost: 127.0.0.1:{}\r\n", origin.port);
    for head in origin.heads() {
        assert!(head.contains("\r\nX-Api-Key: secret\r\n") && head.contains(&host), "{head}");
    }
}

#[test]
fn the_first_mistake_is_the_error_of_building_and_shows_no_secret() {
    let (url, authority) = (|| Server::url("https://localhost/secret"), Authority::new("ours"));
    let ((certificate, _), (_, other_key)) = (authority.issue("a"), authority.issue("b"));
    for (server, cause) in [
        (Server::url("localhost/secret").arg("a"), "http://"),
        (url().header("X-Key", "secret\r\nHost: b"), "line break"),
        (url().header("X-Key: secret", ""), "header name"),
        (url().proxy("socks5://user:secret@localhost"), "the proxy's address"),
        (url().root_certificates("/path/to/secret.pem"), "root certificates"),
        (url().client_certificate(&certificate, "secret"), "client's key"),
        (url().client_certificate(&certificate, other_key), "not its certificate's"),
        (url().env("KEY", "secret"), "is a command"),
        (Server::command("a").arg("secret").header("X-Key", "secret"), "at a URL"),
        (Server::command("a").env("KEY=secret", ""), "environment variable"),
        (Server::command(""), "empty"),
    ] {
        each_adapter(|adapter| {
            let error = adapter.builder(server.clone()).build().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
            assert!(error.to_string().contains(cause), "expected {cause:?} in: {error}");
            assert!(!format!("{error:?}{server:?}").contains("secret"), "{error} {server:?}");
        });
    }
}
