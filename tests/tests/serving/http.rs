//! Listening, and being mounted.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpListener, TcpStream};

use axum::routing::get;
use axum::{Extension, Router};
use mcp_sansio_client::Server;
use mcp_sansio_server::model::Implementation;
use mcp_sansio_server::{Context, EndpointConfig, Principal, Service, json};
use mcp_sansio_tests::each_adapter;
use mcp_sansio_tokio::server;

use crate::stage::{ERAS, Listening, TOKIO, builder, exchange, service};

const INITIALIZE: &[u8] =
    br#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#;

#[test]
fn axum_mounts_it_at_any_path_and_a_layer_can_name_the_principal() {
    let service = service();
    let who = async |context: Context| {
        format!("{} {}", context.principal().unwrap().id(), context.header("x-team").unwrap())
    };
    service.tool("who", "", who).unwrap();
    let (listener, router) = TOKIO.block_on(async {
        let router = Router::new()
            .route("/health", get(async || "well"))
            .route_service("/api/tools", server::mount(&service))
            .layer(Extension(Principal::new("ann")));
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), router)
    });
    let (address, it) = (listener.local_addr().unwrap(), service.clone());
    let closed = async move { it.closed().await };
    let serving =
        TOKIO.spawn(axum::serve(listener, router).with_graceful_shutdown(closed).into_future());
    for era in ERAS {
        let server =
            Server::url(format!("http://{address}/api/tools")).no_proxy().header("X-Team", "red");
        let client = builder(server, era).build().unwrap();
        assert_eq!(client.call_tool("who", json!({})).unwrap().text(), "ann red");
    }
    assert!(exchange(address, "GET /health", "", b"").ends_with("well"));
    service.shutdown();
    TOKIO.block_on(serving).unwrap().unwrap();
}

#[test]
fn a_listener_serves_one_path() {
    each_adapter(|adapter| {
        let moved =
            Service::with(EndpointConfig::new(Implementation::new("test", "1.0")).path("/own"));
        for (service, statuses) in [(service(), ["200", "404"]), (moved, ["404", "200"])] {
            let listening = Listening::new(adapter, &service);
            let status = |line| exchange(listening.address, line, "", INITIALIZE)[9..12].to_owned();
            assert_eq!(["POST /mcp", "POST /own"].map(status), statuses);
        }
    });
}

#[test]
fn a_body_past_the_limit_gets_its_refusal_after_all_is_sent() {
    each_adapter(|adapter| {
        let listening = Listening::new(adapter, &service());
        let refusal = exchange(listening.address, "POST /mcp", "", &vec![b' '; 17 << 20]);
        assert!(refusal.starts_with("HTTP/1.1 413"), "{refusal}");
    });
}

#[test]
fn a_client_that_asks_before_it_uploads_is_told_to_go_on_only_if_it_is_not_refused() {
    each_adapter(|adapter| {
        let listening = Listening::new(adapter, &service());
        for (path, status) in [("/mcp", "100"), ("/other", "404")] {
            let mut stream = TcpStream::connect(listening.address).unwrap();
            let head = format!(
                "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
                 Content-Length: 2\r\nExpect: 100-continue\r\n\r\n"
            );
            stream.write_all(head.as_bytes()).unwrap();
            let line = BufReader::new(stream).lines().next().unwrap().unwrap();
            assert_eq!(&line[9..12], status);
        }
    });
}

#[test]
fn a_shutdown_closes_idle_connections() {
    each_adapter(|adapter| {
        let listening = Listening::new(adapter, &service());
        let idle = TcpStream::connect(listening.address).unwrap();
        // It was accepted before this one was.
        exchange(listening.address, "POST /mcp", "", INITIALIZE);
        drop(listening);
        assert_eq!(idle.peek(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn a_request_that_is_queued_at_a_shutdown_is_told_that_it_was_not_run() {
    let (service, listener) = (service(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut queued = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let head = "POST /mcp HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 0\r\n\r\n";
    queued.write_all(head.as_bytes()).unwrap();
    service.shutdown();
    TOKIO.block_on(server::serve_listener(&service, listener)).unwrap();
    let response = std::io::read_to_string(queued).unwrap();
    assert!(response.starts_with("HTTP/1.1 503") && response.contains("not run"), "{response}");
}

#[test]
fn a_port_that_is_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let error = mcp_sansio_blocking::server::listen(&service(), port).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
    assert!(error.to_string().starts_with(&format!("can't listen on \"{port}\"")), "{error}");
}
