//! The host's own async code leaves tasks and sockets behind, or blocks its thread.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread;
use std::time::Instant;

use mcp_sansio_client::model::ListRootsResult;
use mcp_sansio_client::{ErrorKind, Request, Server, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{Adapter, TestServer, Transport, eventually};
use smol::channel;

use crate::support::{ALL, DEFAULT, Host, Kind, SHORT, SLACK, each, echo, hang};

fn on_async_adapters(kinds: &[Kind]) -> Vec<Kind> {
    kinds.iter().copied().filter(|kind| kind.adapter != Adapter::Blocking).collect()
}

/// Connects, and leaves a task that sends back what it reads.
async fn spawn_echo(adapter: Adapter, address: SocketAddr) -> io::Result<()> {
    if adapter == Adapter::Tokio {
        let (mut reader, mut writer) = tokio::net::TcpStream::connect(address).await?.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut reader, &mut writer).await });
    } else {
        let socket = smol::net::TcpStream::connect(address).await?;
        smol::spawn(smol::io::copy(socket.clone(), socket)).detach();
    }
    Ok(())
}

#[test]
fn a_task_and_a_socket_made_in_a_handler_outlive_it() {
    each(on_async_adapters(ALL), |kind| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, host) = (listener.local_addr().unwrap(), Host::new(kind));
        let server = TestServer::start(Transport::Stdio, Era::Legacy).server();
        let client = host.client_with(server, |builder| {
            builder.on_roots(async move |_| {
                spawn_echo(kind.adapter, address).await?;
                Ok(ListRootsResult::new([]))
            })
        });
        // By the second answer, whatever ran the first handler has had time to end.
        for _ in 0..2 {
            let ask = Request::call_tool("ask", json!({"method": "roots/list"}));
            assert_eq!(host.call(&client, ask).unwrap().text(), r#"{"roots":[]}"#);
        }
        host.meanwhile(|| {
            let (mut socket, mut back) = (listener.accept().unwrap().0, [0; 2]);
            let echoed = socket.write_all(b"hi").and_then(|()| socket.read_exact(&mut back));
            assert!(echoed.is_ok() && back == *b"hi", "the task is gone: {echoed:?}");
        });
    });
}

/// A server that never answers. Its closure runs `block`, in a task that it spawns or by itself.
fn built_in(
    adapter: Adapter,
    in_a_task: bool,
    block: impl Fn() + Clone + Send + Sync + 'static,
) -> Server {
    match adapter {
        Adapter::Tokio => mcp_sansio_tokio::streams(move || {
            let block = block.clone();
            async move {
                let (ours, theirs) = tokio::io::duplex(1024);
                let serve = async move { (block(), theirs) };
                if in_a_task {
                    drop(tokio::spawn(serve))
                } else {
                    drop(serve.await)
                }
                Ok(tokio::io::split(ours))
            }
        }),
        Adapter::Smol => mcp_sansio_smol::streams(move || {
            let block = block.clone();
            async move {
                let (reader, theirs) = io::pipe()?;
                let serve = async move { (block(), theirs) };
                if in_a_task {
                    smol::spawn(serve).detach()
                } else {
                    drop(serve.await)
                }
                Ok((smol::Unblock::new(reader), smol::io::sink()))
            }
        }),
        Adapter::Blocking => mcp_sansio_blocking::streams(move || {
            block();
            Ok((io::empty(), io::sink()))
        }),
    }
}

/// The blocked thread may be the only one of the host's runtime, so other callers do the asking.
fn deadlines_hold(kind: Kind, in_a_task: bool) {
    let ((report, blocked), (release, released)) =
        (channel::unbounded(), channel::bounded::<()>(1));
    let block = move || _ = (report.try_send(()), released.recv_blocking());
    let host = Host::new(kind);
    let other = host.client(TestServer::start(Transport::Stdio, Era::Legacy).server());
    host.assert_works(&other);
    let client = host.client(built_in(kind.adapter, in_a_task, block));
    let _connecting = host.spawn_call(&client, echo("hi"));

    host.meanwhile(|| {
        let (caller, _release) = (Host::new(kind), release);
        eventually("the server blocks", || !blocked.is_empty());
        caller.assert_works(&other);
        for client in [&other, &client] {
            let began = Instant::now();
            let error = caller.call(client, hang().total_timeout(SHORT)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Timeout, "{error}");
            assert!(began.elapsed() < SHORT + SLACK, "it ended after {:?}", began.elapsed());
        }
    });
}

#[test]
fn a_built_in_server_that_blocks_stops_no_deadline() {
    each(on_async_adapters(DEFAULT), |kind| deadlines_hold(kind, true));
}

#[test]
fn a_closure_of_streams_that_blocks_stops_no_deadline() {
    each(DEFAULT, |&kind| deadlines_hold(kind, false));
}

#[test]
fn what_a_handler_captured_is_dropped_where_it_stops_no_deadline() {
    struct Slow(channel::Sender<()>, channel::Receiver<()>, thread::ThreadId);

    impl Drop for Slow {
        fn drop(&mut self) {
            self.0.close();
            // The test's own thread may be the last to let go.
            if thread::current().id() != self.2 {
                let _ = self.1.recv_blocking();
            }
        }
    }

    each(DEFAULT, |&kind| {
        let ((report, dropping), (_release, released)) = (channel::bounded(1), channel::bounded(1));
        let (host, server) = (Host::new(kind), TestServer::start(Transport::Stdio, Era::Legacy));
        let slow = Slow(report, released, thread::current().id());
        let client = kind.adapter.builder(server.server()).on_roots(move |_| {
            let _captured = &slow;
            Ok(ListRootsResult::new([]))
        });
        let (client, other) = (client.build().unwrap(), host.client(server.server()));
        client.ping().unwrap();
        host.assert_works(&other);
        drop(client);
        dropping.recv_blocking().unwrap_err();
        let error = host.call(&other, hang().total_timeout(SHORT)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
    });
}
