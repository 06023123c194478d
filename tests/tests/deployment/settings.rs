use mcp_sansio_client::{ErrorKind, Server};
use mcp_sansio_tests::{each_adapter, reqwest_builder};
use mcp_sansio_tokio::Reqwest;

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
fn a_header_that_says_what_is_sent_anyway_is_sent_once() {
    let origin = Origin::echoing(None);
    let server = origin.server().header("content-type", "application/json; charset=utf-8");
    let server = server.header("accept", "text/event-stream");
    each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
    for head in origin.heads() {
        let is_owned = |line: &&str| {
            ["accept:", "content-type:"].iter().any(|it| line.to_lowercase().starts_with(it))
        };
        let ours =
            ["Content-Type: application/json", "Accept: application/json, text/event-stream"];
        assert_eq!(Vec::from_iter(head.lines().filter(is_owned)), ours);
    }
}

#[test]
fn the_first_mistake_is_the_error_of_building_and_shows_no_secret() {
    let (url, authority) = (|| Server::url("https://localhost/secret"), Authority::new("ours"));
    let ((certificate, _), (_, other_key)) = (authority.issue("a"), authority.issue("b"));
    let http = Reqwest::new(reqwest_builder()).unwrap();
    for (server, cause) in [
        (Server::url("localhost/secret").arg("a"), "http://"),
        (url().header("X-Key", "secret\r\nHost: b"), "line break"),
        (url().header("X-Key: secret", ""), "header name"),
        (url().header("Accept", "application/secret"), "set by the client itself"),
        (url().header("content-type", "text/secret"), "set by the client itself"),
        (url().header("Mcp-Name", "secret"), "set by the client itself"),
        (url().header("Mcp-Param-Key", "secret"), "set by the client itself"),
        (url().http_client(http.clone()).proxy("user:secret@localhost"), "doesn't take a proxy"),
        (url().no_proxy().http_client(http.clone()), "doesn't take a proxy setting"),
        (url().http_client(http.clone()).root_certificates(&certificate), "doesn't take root"),
        (Server::command("a").http_client(http), "at a URL"),
        (url().on_launch(|_| Ok(())), "is a command"),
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
