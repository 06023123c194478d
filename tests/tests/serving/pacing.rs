//! Large results, and readers that are slow to take them.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use axum::handler::Handler;
use futures_util::StreamExt;
use mcp_sansio_server::{Service, Value, json};
use mcp_sansio_tests::eventually;

use crate::stage::{PATIENCE, TOKIO, service};

const MIB: usize = 1 << 20;

fn message(id: usize, method: &str, params: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
}

/// A pipe whose client has sent this many calls of `big` in one write, and then `rest`.
fn pipeline(service: &Service, count: usize, rest: &str) -> TcpStream {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let opening = message(0, "initialize", json!({"protocolVersion": "2025-11-25"}));
    let calls = (1..=count).map(|id| message(id, "tools/call", json!({"name": "big"})));
    socket.write_all((opening + &calls.collect::<String>() + rest).as_bytes()).unwrap();
    let (accepted, it) = (listener.accept().unwrap().0, service.clone());
    thread::spawn(move || {
        mcp_sansio_blocking::server::serve_streams(&it, accepted.try_clone()?, accepted)
    });
    socket
}

#[test]
fn a_pipes_large_results_are_made_only_as_they_are_read() {
    const CALLS: usize = 100;
    for is_async in [false, true] {
        let (service, made) = (service(), Arc::new(AtomicUsize::new(0)));
        let count = made.clone();
        let big = move || {
            count.fetch_add(1, SeqCst);
            "x".repeat(MIB)
        };
        match is_async {
            true => service.tool("big", "", move || std::future::ready(big())).unwrap(),
            false => service.tool("big", "", big).unwrap(),
        };
        let socket = pipeline(&service, CALLS, "");
        eventually("the backlog is full", || made.load(SeqCst) >= 16);
        for (read, line) in BufReader::new(socket).lines().skip(1).take(CALLS).enumerate() {
            assert!(line.unwrap().len() > MIB);
            let unread = made.load(SeqCst) - read;
            assert!(unread <= 56, "{unread} results were in memory");
        }
        assert_eq!(made.load(SeqCst), CALLS);
    }
}

#[test]
fn a_call_that_is_cancelled_before_its_turn_never_runs() {
    let (service, entered) = (service(), Arc::new(AtomicUsize::new(0)));
    let count = entered.clone();
    service.tool("big", "", move || count.fetch_add(1, SeqCst) as u64).unwrap();
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 20}});
    let socket = pipeline(&service, 20, &format!("{cancel}\n"));
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(BufReader::new(socket).lines().count(), 20);
    assert_eq!(entered.load(SeqCst), 19);
}

/// A router keeps a frame for as long as its socket is stalled, even if the reader was given up on.
#[test]
fn a_frame_keeps_no_more_of_its_result_in_memory_than_itself() {
    let service = service();
    service.tool("big", "", || "x".repeat(4 * MIB)).unwrap();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let request = axum::http::Request::post("/mcp")
        .header("Content-Type", "application/json")
        .header("Accept", "application/json, text/event-stream")
        .header("MCP-Protocol-Version", "2026-07-28")
        .header("Mcp-Method", "tools/call")
        .header("Mcp-Name", "big")
        .body(message(1, "tools/call", json!({"name": "big", "_meta": meta})).into());
    TOKIO.block_on(async {
        let route = axum::routing::any_service(mcp_sansio_tokio::server::mount(&service));
        let response = route.call(request.unwrap(), ()).await;
        let (mut frames, mut size) = (response.into_body().into_data_stream(), 0);
        while let Some(frame) = frames.next().await {
            let frame = frame.unwrap().try_into_mut().expect("the frame shares no memory");
            size += frame.len();
        }
        assert!(size > 4 * MIB);
    });
}
