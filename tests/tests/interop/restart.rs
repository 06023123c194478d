//! Real servers are killed and started again, under one `Client`.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, iter, thread};

use mcp_sansio_client::{Blocking, Change, Client, Delivery, Interest, Server, json};
use mcp_sansio_tests::{Adapter, Transport};

use crate::everything::LONG_CALL;
use crate::features::GREETING;
use crate::host::{self, PATIENCE, call};
use crate::servers::{Running, npm_program, private_port};

/// Runs `kill` in the middle of a long call to server-everything, which must then fail promptly.
fn kill_during_a_call(client: &Client<Blocking>, kill: impl FnOnce()) {
    let arguments = json!({"duration": 120, "steps": 1200});
    let (call, reports) = host::call_with_progress(client, LONG_CALL, arguments);
    let caller = thread::spawn(|| (call.wait(), Instant::now()));
    reports.recv_timeout(PATIENCE).expect("the call makes progress");

    let killed = Instant::now();
    kill();
    let (outcome, ended) = caller.join().unwrap();
    let error = outcome.unwrap_err();
    assert_eq!(error.delivery(), Delivery::MayHaveRun, "{error}");
    assert!(ended - killed < Duration::from_secs(5), "{error}, after {:?}", ended - killed);
}

#[track_caller]
fn assert_works(client: &Client<Blocking>) {
    assert_eq!(call(client, "echo", json!({"message": "back"})), "Echo: back");
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn everything_on_stdio_is_launched_again() {
    let pid_file = tempfile::NamedTempFile::new().unwrap();
    let server = Server::command("sh")
        .args(["-c", r#"echo $$ >"$0" && exec "$1""#])
        .args([pid_file.path(), &npm_program("mcp-server-everything")]);
    let client = Adapter::Smol.client(server);
    kill_during_a_call(&client, || {
        let pid = fs::read_to_string(&pid_file).unwrap();
        let kill = Command::new("sh").args(["-c", r#"kill -KILL "$0""#, pid.trim()]).status();
        assert!(kill.unwrap().success());
    });
    assert_works(&client);
    client.close();
}

fn everything_comes_back(transport: Transport, adapter: Adapter) {
    let port = private_port();
    let start = || Running::everything(transport, port);
    let first = start();
    let client = adapter.client(first.server());

    // The port stays closed for as long as the call lasts.
    kill_during_a_call(&client, || drop(first));
    let second = start();
    assert_works(&client);

    // The client may meet the new server, which doesn't know its session, while it tries to resume.
    let mut third = None;
    kill_during_a_call(&client, || {
        drop(second);
        third = Some(start());
    });
    assert_works(&client);
    client.close();
}

#[test]
#[ignore = "needs the servers of .ci/install, and .ci/interop"]
fn everything_on_http_comes_back() {
    everything_comes_back(Transport::Http, Adapter::Blocking);
}

#[test]
#[ignore = "needs the servers of .ci/install, and .ci/interop"]
fn everything_on_sse_comes_back() {
    everything_comes_back(Transport::Sse, Adapter::Tokio);
}

/// The server is replaced while no call is under way.
fn subscription_is_restored(sdk: &str, adapter: Adapter) {
    let port = private_port();
    let first = Running::sdk(sdk, "http", port);
    let client = adapter.client(first.server());
    let mut changes = client.subscribe(Interest::new().resource(GREETING)).unwrap();
    drop(first);
    let _second = Running::sdk(sdk, "http", port);

    assert_eq!(call(&client, "echo", json!({"message": "back"})), "back");
    let mut changes = iter::from_fn(|| changes.next_timeout(PATIENCE));
    assert!(changes.any(|change| change == Change::Missed));
    call(&client, "touch", json!({}));
    assert!(changes.any(|change| change == Change::Resource(GREETING.into())));
    client.close();
}

#[test]
#[ignore = "needs the servers of .ci/install, and .ci/interop"]
fn a_legacy_subscription_is_restored() {
    subscription_is_restored("mcp1", Adapter::Tokio);
}

#[test]
#[ignore = "needs the servers of .ci/install, and .ci/interop"]
fn a_modern_subscription_is_restored() {
    subscription_is_restored("typescript", Adapter::Smol);
}
