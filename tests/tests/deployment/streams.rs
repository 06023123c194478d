use std::io::{self, BufReader, BufWriter};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_client::Server;
use mcp_sansio_tests::server::{Era, serve_lines};
use mcp_sansio_tests::{Adapter, each_adapter, eventually};

use crate::mock::listen;
use crate::{assert_echoes, assert_fails, echo};

/// A server on the adapter's own TCP streams, with a writer that holds bytes until it is flushed.
/// `port` is asked for each connection.
fn over_tcp(
    adapter: Adapter,
    port: impl Fn() -> io::Result<u16> + Copy + Send + Sync + 'static,
) -> Server {
    let address = move || io::Result::Ok(("127.0.0.1", port()?));
    match adapter {
        Adapter::Tokio => mcp_sansio_tokio::streams(move || async move {
            let (reader, writer) = tokio::net::TcpStream::connect(address()?).await?.into_split();
            Ok((reader, tokio::io::BufWriter::new(writer)))
        }),
        Adapter::Smol => mcp_sansio_smol::streams(move || async move {
            let socket = smol::net::TcpStream::connect(address()?).await?;
            Ok((socket.clone(), smol::io::BufWriter::new(socket)))
        }),
        Adapter::Blocking => mcp_sansio_blocking::streams(move || {
            let socket = TcpStream::connect(address()?)?;
            Ok((socket.try_clone()?, BufWriter::new(socket)))
        }),
    }
}

#[test]
fn each_connection_opens_new_streams_and_closing_ends_them() {
    let large = "x".repeat(1 << 20);
    each_adapter(|adapter| {
        let ended = Arc::new(AtomicUsize::new(0));
        let count = ended.clone();
        let port = listen(move |socket| {
            let served = serve_lines(Era::Legacy, BufReader::new(socket.try_clone()?), socket);
            count.fetch_add(1, SeqCst);
            served
        });
        let client = adapter.client(over_tcp(adapter, move || Ok(port)));
        for round in 1..=2 {
            client.connect().unwrap();
            assert_echoes(&client);
            assert!(echo(&client, &large).unwrap() == large);
            client.close();
            eventually("the server sees the end", || ended.load(SeqCst) == round);
        }
    });
}

#[test]
fn a_failure_or_a_panic_in_opening_fails_the_call() {
    each_adapter(|adapter| {
        let failing = over_tcp(adapter, || Err(io::Error::other("no socket today")));
        assert_fails(&adapter.client(failing), NotRun, "no socket today");
        let panicking = over_tcp(adapter, || panic!("as the test wants"));
        assert_fails(&adapter.client(panicking), NotRun, "streams: it panicked");
    });
}
