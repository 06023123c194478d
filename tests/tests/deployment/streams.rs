use std::io::{self, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_tests::server::{Era, serve_lines};
use mcp_sansio_tests::{each_adapter, eventually};

use crate::mock::listen;
use crate::{assert_echoes, assert_fails, echo};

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
        let client = adapter.client(adapter.over_tcp(move || Ok(port)));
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
        let failing = adapter.over_tcp(|| Err(io::Error::other("no socket today")));
        assert_fails(&adapter.client(failing), NotRun, "no socket today");
        let panicking = adapter.over_tcp(|| panic!("as the test wants"));
        assert_fails(&adapter.client(panicking), NotRun, "streams: it panicked");
    });
}
