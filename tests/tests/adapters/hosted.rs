//! Drivers that the host runs, stalls or drops, and drivers that fail.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::Duration;
use std::{io, thread};

use mcp_sansio_client::{Change, Delivery, Driver, ErrorKind, Interest, Request, json};
use mcp_sansio_tests::server::{Era, serve_lines};
use mcp_sansio_tests::{Adapter, TestServer, Transport, each_adapter, each_setup};
use smol::channel;

use crate::{PATIENCE, assert_works, hanging_call, start, stdio_server, text};

/// Spawns the driver on its adapter's runtime. The function that it returns drops the driver.
fn host(adapter: Adapter, driver: Driver) -> impl FnOnce() {
    let (stop, stopped) = channel::bounded::<()>(1);
    let hosting = smol::future::or(driver, async move { stopped.recv().await.unwrap_or_default() });
    let thread = thread::spawn(move || match adapter {
        Adapter::Tokio => tokio_runtime().block_on(hosting),
        Adapter::Smol | Adapter::Blocking => smol::block_on(hosting),
    });
    move || {
        drop(stop);
        thread.join().unwrap();
    }
}

fn tokio_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

#[test]
fn a_hosted_driver_serves_across_close_and_ends_with_the_last_client() {
    each_setup(|setup| {
        let (client, driver) = setup.builder().build_hosted().unwrap();
        let host = thread::spawn(|| driver.run());
        assert_works(&client);
        client.close();
        client.connect().unwrap();
        assert_works(&client);
        assert!(!host.is_finished());
        drop(client);
        host.join().unwrap();
    });
}

#[test]
fn a_hosted_driver_shares_one_thread_with_its_callers() {
    async fn exercise(client: mcp_sansio_client::Client) {
        let echo = client.call_tool("echo", json!({"message": "hi"}));
        assert_eq!(echo.await.unwrap().text(), "hi");
        let hasty = Request::call_tool("hang", ()).idle_timeout(Duration::from_millis(20));
        assert_eq!(client.send(hasty).await.unwrap_err().kind(), ErrorKind::Timeout);
        client.close().await;
    }
    let (client, driver) = mcp_sansio_tokio::builder(stdio_server()).build_hosted().unwrap();
    tokio_runtime().block_on(smol::future::zip(driver, exercise(client)));
    let (client, driver) = mcp_sansio_smol::builder(stdio_server()).build_hosted().unwrap();
    smol::block_on(smol::future::zip(driver, exercise(client)));
}

#[test]
fn dropping_the_driver_fails_the_calls_in_flight_and_the_next_one_works() {
    each_setup(|setup| {
        let (client, driver) = setup.builder().build_hosted().unwrap();
        let drop_driver = host(setup.adapter, driver);
        let mut tools = client.subscribe(Interest::new().tools()).unwrap();
        let call = hanging_call(&client);
        drop_driver();

        let error = call.wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionClosed);
        assert_eq!(error.delivery(), Delivery::MayHaveRun);
        assert!(error.to_string().contains("driver was dropped"), "{error}");
        assert!(matches!(tools.next_timeout(PATIENCE), Some(Change::Interrupted(_))));
        assert_works(&client);
        while tools.next_timeout(PATIENCE).unwrap() != Change::Missed {}
        client.close();
    });
}

#[test]
fn a_login_that_was_lost_with_the_driver_is_begun_again() {
    each_adapter(|adapter| {
        let server = TestServer::start(Transport::Http, Era::Legacy);
        let (began, logins) = mpsc::channel();
        let builder = adapter.builder(server.server()).token_provider(move |_| {
            let (finish, finished) = mpsc::channel::<()>();
            if began.send(finish).is_ok() {
                let _ = finished.recv();
            }
            Ok(Default::default())
        });
        let (client, driver) = builder.build_hosted().unwrap();
        let drop_driver = host(adapter, driver);
        let call = start(&client, "hang", json!({}));
        let _never_finished = logins.recv_timeout(PATIENCE).unwrap();
        drop(logins);
        drop_driver();
        assert_eq!(call.wait().unwrap_err().delivery(), Delivery::NotRun);
        assert_works(&client);
    });
}

#[test]
fn a_driver_that_is_never_polled_holds_up_no_call() {
    each_setup(|setup| {
        let (client, driver) = setup.builder().build_hosted().unwrap();
        assert_works(&client);
        drop(driver);
        assert_works(&client);
    });
}

#[test]
fn the_driver_s_own_thread_can_block_on_a_call() {
    each_setup(|setup| {
        let (client, driver) = setup.builder().build_hosted().unwrap();
        tokio_runtime().block_on(async {
            tokio::spawn(driver);
            for _ in 0..2 {
                let first = client.asynchronous().call_tool("pid", ()).await.unwrap();
                assert_eq!(client.call_tool("pid", ()).unwrap(), first);
            }
            client.close();
        });
    });
}

#[test]
fn a_driver_works_on_a_runtime_of_another_kind() {
    let (client, driver) = mcp_sansio_tokio::builder(stdio_server()).build_hosted().unwrap();
    let call = async move { client.ping().await };
    smol::block_on(smol::future::zip(driver, call)).1.unwrap();
}

#[test]
fn a_tokio_runtime_without_io_can_await_calls() {
    let client = mcp_sansio_tokio::builder(stdio_server()).build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    (0..50).for_each(|_| runtime.block_on(client.ping()).unwrap());
}

/// The test server on a thread, behind in-process pipes. `before` runs as they are opened.
fn in_process(before: impl Fn() + Send + Sync + 'static) -> mcp_sansio_client::Server {
    mcp_sansio_client::io::streams(None, move || {
        before();
        async {
            let ((from_server, output), (input, to_server)) = (io::pipe()?, io::pipe()?);
            thread::spawn(|| serve_lines(Era::Legacy, io::BufReader::new(input), output));
            let (reader, writer) = (smol::Unblock::new(from_server), smol::Unblock::new(to_server));
            Ok((Box::pin(reader) as _, Box::pin(writer) as _))
        }
    })
}

#[test]
fn a_panic_in_the_streams_fails_its_calls_and_the_next_one_works() {
    each_adapter(|adapter| {
        let has_panicked = AtomicBool::new(false);
        let server = in_process(move || assert!(has_panicked.swap(true, Ordering::SeqCst)));
        let client = adapter.client(server);
        let error = client.ping().unwrap_err();
        assert!(error.to_string().contains("panicked"), "{error}");
        assert_eq!(error.delivery(), Delivery::NotRun);
        assert_works(&client);
    });
}

#[test]
fn a_blocking_call_from_a_waker_fails_at_once() {
    struct Inline(mcp_sansio_blocking::Client, mpsc::Sender<ErrorKind>);

    impl Wake for Inline {
        fn wake(self: Arc<Self>) {
            self.1.send(self.0.ping().unwrap_err().kind()).unwrap();
        }
    }

    each_adapter(|adapter| {
        let (client, (report, reports)) = (adapter.client(stdio_server()), mpsc::channel());
        assert_works(&client);
        let (mut watch, waker) = (client.watch(), Arc::new(Inline(client.clone(), report)).into());
        assert!(watch.poll_next(&mut Context::from_waker(&waker)).is_pending());
        text(&client, "notify", json!({"method": "notifications/message"}));
        assert_eq!(reports.recv_timeout(PATIENCE), Ok(ErrorKind::InvalidInput));
    });
}

#[test]
fn an_executor_that_panics_when_woken_strands_nobody_else() {
    struct Broken;

    impl Wake for Broken {
        fn wake(self: Arc<Self>) {
            panic!("on purpose");
        }
    }

    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        let first = text(&client, "pid", json!({}));
        let mut watch = client.watch();
        let waker = Waker::from(Arc::new(Broken));
        assert!(watch.poll_next(&mut Context::from_waker(&waker)).is_pending());
        text(&client, "notify", json!({"method": "notifications/message"}));
        assert_eq!(text(&client, "pid", json!({})), first);
    });
}
