use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_tests::each_adapter;

use crate::mock::{Authority, Origin, Proxy, closed_port};
use crate::{assert_echoes, assert_fails};

const CREDENTIALS: &str = "user:hunter%402";
const AUTHORIZATION: Option<&str> = Some("Basic dXNlcjpodW50ZXJAMg==");

#[test]
fn a_plain_request_is_addressed_to_the_proxy() {
    let origin = Origin::echoing(None);
    let proxy = Proxy::start(origin.port, AUTHORIZATION);
    let server = origin.server().proxy(format!("http://{CREDENTIALS}@{}/", proxy.address()));
    each_adapter(|adapter| {
        assert_echoes(&adapter.client(server.clone()));
        let line = format!("POST http://127.0.0.1:{}/mcp?key=1 HTTP/1.1", origin.port);
        assert_eq!(proxy.take_lines(), [line]);
    });
}

#[test]
fn https_goes_through_a_tunnel_and_the_server_never_sees_the_proxy_s_credentials() {
    let authority = Authority::new("ours");
    let origin = Origin::echoing(authority.server("localhost"));
    let proxy = Proxy::start(origin.port, AUTHORIZATION);
    let server = origin.at("https://localhost").root_certificates(authority.pem());
    let server = server.proxy(format!("{CREDENTIALS}@{}", proxy.address()));
    each_adapter(|adapter| {
        assert_echoes(&adapter.client(server.clone()));
        assert_eq!(proxy.take_lines(), [format!("CONNECT localhost:{} HTTP/1.1", origin.port)]);
    });
    for head in origin.heads() {
        assert!(head.starts_with("POST /mcp?key=1 ") && !head.contains("Proxy"), "{head}");
    }
}

#[test]
fn a_proxy_may_itself_be_behind_tls() {
    let authority = Authority::new("ours");
    let proxy = Origin::echoing(authority.server("localhost"));
    let (port, _held) = closed_port();
    let url = format!("http://127.0.0.1:{port}/");
    let server = mcp_sansio_client::Server::url(&url).root_certificates(authority.pem());
    let server = server.proxy(format!("https://localhost:{}", proxy.port));
    each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
    assert!(proxy.heads()[0].starts_with(&format!("POST {url} ")));
}

#[test]
fn a_proxy_that_is_down_or_refuses_is_named_without_its_credentials() {
    let origin = Origin::echoing(None);
    let (refusing, (down, _held)) = (Proxy::start(origin.port, AUTHORIZATION), closed_port());
    for (port, cause) in [(down, "refused"), (refusing.port, "HTTP 407")] {
        let server = origin.at("https://localhost").proxy(format!("user:secret@127.0.0.1:{port}"));
        each_adapter(|adapter| {
            let error = assert_fails(&adapter.client(server.clone()), NotRun, cause);
            assert!(error.to_string().contains(&format!("the proxy 127.0.0.1:{port}")), "{error}");
            assert!(!format!("{error:?}{server:?}").contains("secret"), "{error}");
        });
    }
    assert_eq!(origin.heads(), [""; 0]);
}

#[test]
fn the_environment_chooses_the_proxy() {
    if crate::is_rerun() {
        let [url, root] = ["URL", "ROOT"].map(|name| std::env::var(name).unwrap());
        let mut server = mcp_sansio_client::Server::url(url).root_certificates(root);
        if std::env::var_os("DIRECT").is_some() {
            server = server.no_proxy();
        }
        return each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
    }
    let authority = Authority::new("ours");
    let (plain, secure) = (Origin::echoing(None), Origin::echoing(authority.server("127.0.0.1")));
    for (host, origin, name, other, proxied) in [
        ("http://127.0.0.1", &plain, "HTTP_PROXY", ("no_proxy", "other.test"), true),
        ("https://127.0.0.1", &secure, "https_proxy", ("NO_PROXY", ""), true),
        ("https://127.0.0.1", &secure, "HTTP_PROXY", ("NO_PROXY", ""), false),
        ("http://127.0.0.1", &plain, "http_proxy", ("NO_PROXY", "other.test, 127.0.0.1"), false),
        ("http://127.0.0.1", &plain, "HTTP_PROXY", ("DIRECT", "1"), false),
    ] {
        let (proxy, url) = (Proxy::start(origin.port, None), format!("{host}:{}", origin.port));
        crate::rerun(&[("URL", &url), ("ROOT", &authority.pem()), (name, &proxy.address()), other]);
        assert_eq!(!proxy.take_lines().is_empty(), proxied, "{host} with {name} and {other:?}");
    }
}
