//! Handlers that panic, are dropped or never return.

use std::future::pending;
use std::net::TcpListener;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use mcp_sansio_client::{Request, Version};
use mcp_sansio_server::model::Implementation;
use mcp_sansio_server::{EndpointConfig, Service, json};
use mcp_sansio_tests::{Adapter, each_adapter};

use crate::stage::{Listening, builder, everywhere, next, service};

fn crash() {
    panic!("a secret");
}

#[test]
fn a_panic_costs_only_its_own_call_and_shows_nothing() {
    let make = || {
        let service = service();
        service.tool("plain", "", crash).unwrap();
        service.tool("at-once", "", async || crash()).unwrap();
        let later = async || {
            smol::Timer::after(Duration::from_millis(1)).await;
            crash();
        };
        service.tool("later", "", later).unwrap();
        service.tool("fine", "", async || smol::future::yield_now().await).unwrap();
        service
    };
    everywhere(make, |_, builder| {
        let client = builder.build().unwrap();
        for name in ["plain", "at-once", "later"] {
            let error = client.call_tool(name, json!({})).unwrap_err();
            assert_eq!(error.rpc().unwrap().code(), -32603);
            assert!(!format!("{error:?}").contains("a secret"));
            assert!(!client.call_tool("fine", json!({})).unwrap().is_error);
        }
    });
}

#[test]
fn a_handler_whose_runtime_stops_is_answered_for() {
    let (service, (sender, started)) = (service(), channel());
    let never = async move || {
        sender.send(()).unwrap();
        pending::<()>().await;
    };
    service.tool("never", "", never).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    // A runtime that has stopped drops its jobs.
    let stopped = service.on(mcp_sansio_server::drive::AsyncIo(drop));
    thread::spawn(move || {
        let socket = smol::Async::new(listener.accept()?.0)?;
        smol::block_on(stopped.serve_streams(&socket, &socket))
    });
    let client = Adapter::Blocking.client(Adapter::Blocking.over_tcp(move || Ok(port)));
    client.connect().unwrap();
    let call = client.start(Request::call_tool("never", json!({})));
    next(&started);
    assert_eq!(call.wait().unwrap_err().rpc().unwrap().code(), -32603);
}

#[test]
fn a_shutdown_ends_although_a_plain_handler_never_does() {
    each_adapter(|adapter| {
        let config = EndpointConfig::new(Implementation::new("test", "1.0"));
        let service = Service::with(config.shutdown_grace(Duration::from_millis(500)));
        let (sender, started) = channel();
        let stuck = move || {
            sender.send(()).unwrap();
            thread::sleep(Duration::from_secs(3600));
        };
        service.tool("stuck", "", stuck).unwrap();
        let listening = Listening::new(adapter, &service);

        let client = builder(listening.server(), Version::V2026_07_28).build().unwrap();
        let call = client.start(Request::call_tool("stuck", json!({})));
        next(&started);
        drop(listening);
        assert_eq!(call.wait().unwrap_err().rpc().unwrap().code(), -32603);
        smol::block_on(service.closed());
    });
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_process_again_once_nothing_is_served() {
    use std::os::unix::process::ExitStatusExt;

    use mcp_sansio_tests::{is_rerun, rerun_command};
    use rustix::process::{Signal, getpid, kill_process};

    if is_rerun() {
        let service = service();
        service.shutdown();
        mcp_sansio_blocking::server::listen(&service, 0).unwrap();
        kill_process(getpid(), Signal::TERM).unwrap();
        return thread::sleep(crate::stage::PATIENCE);
    }
    let status = rerun_command(&[]).output().unwrap().status;
    assert_eq!(status.signal(), Some(Signal::TERM.as_raw()));
}
