use std::io::{self, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_tests::server::{Era, serve_lines};
use mcp_sansio_tests::{Adapter, each_adapter, eventually};
use tokio::runtime::Builder;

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
        assert_fails(&adapter.client(panicking), NotRun, "connection to the server: it panicked");
    });
}

#[test]
fn a_runtime_s_own_thread_can_block_on_streams() {
    let port = listen(|it| serve_lines(Era::Legacy, BufReader::new(it.try_clone()?), it));
    let workers = |count| Builder::new_multi_thread().worker_threads(count).enable_all().build();
    for runtime in [Builder::new_current_thread().enable_all().build(), workers(1), workers(4)] {
        let client = Adapter::Tokio.client(Adapter::Tokio.over_tcp(move || Ok(port)));
        let (runtime, task) = (runtime.unwrap(), async move { assert_echoes(&client) });
        runtime.block_on(runtime.spawn(task)).unwrap();
    }
}

#[test]
fn streams_are_opened_on_the_caller_s_runtime_and_again_when_that_is_gone() {
    let port = listen(|it| serve_lines(Era::Legacy, BufReader::new(it.try_clone()?), it));
    let (report, runtimes) = mpsc::channel();
    let server = mcp_sansio_tokio::streams(move || {
        report.send(tokio::runtime::Handle::current().id()).unwrap();
        async move { Ok(tokio::net::TcpStream::connect(("127.0.0.1", port)).await?.into_split()) }
    });
    let client = Adapter::Tokio.client(server).asynchronous();
    for _ in 0..3 {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { client.call_tool("pid", ()).await }).unwrap();
        assert_eq!(runtimes.try_iter().collect::<Vec<_>>(), [runtime.handle().id()]);
    }
}
