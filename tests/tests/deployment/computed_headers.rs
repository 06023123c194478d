use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use mcp_sansio_client::Delivery::{MayHaveRun, NotRun};
use mcp_sansio_client::{ErrorKind, HttpRequest, Request, json};
use mcp_sansio_tests::{Adapter, Transport, each_adapter, each_setup, eventually};

use crate::mock::{Origin, Then, header};
use crate::{assert_echoes, assert_fails, echo};

/// The `message` argument, if it is a call.
pub(crate) fn message(request: &HttpRequest) -> String {
    let body: serde_json::Value = serde_json::from_slice(request.body()).unwrap_or_default();
    body["params"]["arguments"]["message"].as_str().unwrap_or_default().into()
}

fn one(name: &str, value: impl ToString) -> Vec<(String, String)> {
    vec![(name.into(), value.to_string())]
}

#[test]
fn each_request_gets_its_own_in_the_place_of_a_fixed_one() {
    let origin = Origin::echoing(None);
    let server = origin.server().header("X-Length", "fixed");
    let server = server.headers_with(async |request| Ok(one("x-length", request.body().len())));
    each_adapter(|adapter| assert_echoes(&adapter.client(server.clone())));
    assert!(origin.heads().len() >= 6);
    for head in origin.heads() {
        assert_eq!(header(&head, "X-Length"), header(&head, "Content-Length"));
        assert!(!head.contains("fixed"), "{head}");
    }
}

#[test]
fn a_run_that_blocks_fails_or_panics_costs_only_its_own_call() {
    each_setup(|setup| {
        if setup.transport == Transport::Stdio {
            return;
        }
        let gate = Arc::new(Barrier::new(2));
        let held = gate.clone();
        let server = setup.server.server().headers_with(async move |request| {
            match &*message(request) {
                "slow" => _ = [held.wait(), held.wait()],
                "fail" => return Err("the vault is sealed".into()),
                "panic" => panic!("as the test asks"),
                "owned" => return Ok(one("Mcp-Name", "other")),
                "broken" => return Ok(one("X-Key", "a\r\nHost: b")),
                _ => {}
            }
            Ok(one("Content-Type", "application/json"))
        });
        let client = setup.adapter.client(server);
        let slow = client.start(Request::call_tool("echo", json!({"message": "slow"})));
        gate.wait();
        for (message, cause) in [
            ("fail", "the hook for headers failed: the vault is sealed"),
            ("panic", "the hook for headers failed: it panicked"),
            ("owned", "Mcp-Name is set by the client itself"),
            ("broken", "line break"),
        ] {
            let error = echo(&client, message).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
            assert_eq!(error.delivery(), NotRun);
            assert_echoes(&client);
        }
        gate.wait();
        assert_eq!(slow.wait().unwrap().text(), "slow");
    });
}

#[test]
fn a_run_that_outlasts_its_call_is_dropped_and_nothing_is_sent() {
    let (origin, running) = (Origin::echoing(None), Arc::new(()));
    let count = Arc::downgrade(&running);
    let server = origin.server().headers_with(async move |request| {
        let _running = count.upgrade();
        if message(request) == "late" {
            // It needs the caller's runtime.
            tokio::time::sleep(Duration::from_secs(3600)).await;
        }
        Ok(Vec::new())
    });
    let client = Adapter::Tokio.client(server);
    assert_echoes(&client);
    let late = client.start(Request::call_tool("echo", json!({"message": "late"})));
    eventually("it waits", || Arc::strong_count(&running) == 2);
    assert_echoes(&client);
    late.canceller().cancel();
    assert_eq!(late.wait().unwrap_err().kind(), ErrorKind::Cancelled);
    eventually("it is dropped", || Arc::strong_count(&running) == 1);
    assert_eq!(origin.messages(), ["hello", "hello"]);
}

#[test]
fn an_echo_of_a_value_is_hidden_however_many_came_since() {
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let origin = Origin::start(None, move |mut call| {
        if call.message != "first" {
            return call.echo();
        }
        let _ = [held.wait(), held.wait()];
        call.send("HTTP/1.1 400 -\r\n\r\nbad signature s1gned-first", Then::Close)
    });
    let count = AtomicUsize::new(0);
    let server = origin.server().headers_with(async move |request| {
        let nonce = format!("n0nce-{}", count.fetch_add(1, SeqCst));
        Ok([one("X-Proof", format!("s1gned-{}", message(request))), one("X-Once", nonce)].concat())
    });
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("recording");
    let builder = Adapter::Blocking.builder(server).record(std::fs::File::create(&path).unwrap());
    let client = builder.build().unwrap();
    let first = client.start(Request::call_tool("echo", json!({"message": "first"})));
    gate.wait();
    (0..100).for_each(|_| assert_echoes(&client));
    gate.wait();
    let error = first.wait().unwrap_err();
    assert!(error.to_string().contains("bad signature [secret]"), "{error}");
    assert_eq!(error.delivery(), MayHaveRun);
    client.close();
    let recording = std::fs::read_to_string(path).unwrap();
    assert!(recording.contains("bad signature") && !recording.contains("s1gned"));
}

#[test]
fn a_failure_while_connecting_is_not_sticky() {
    let (origin, is_sealed) = (Origin::echoing(None), Arc::new(AtomicUsize::new(1)));
    let vault = is_sealed.clone();
    let server = origin.server().headers_with(async move |_| match vault.load(SeqCst) {
        0 => Ok(Vec::new()),
        _ => Err("the vault is sealed".into()),
    });
    let client = Adapter::Smol.client(server);
    assert_fails(&client, NotRun, "the vault is sealed");
    assert_eq!(origin.accepted(), 0);
    is_sealed.store(0, SeqCst);
    assert_echoes(&client);
}

#[test]
fn a_later_hook_sees_and_keeps_the_headers_of_an_earlier_one() {
    let origin = Origin::echoing(None);
    let server = origin.server().headers_with(async |_| Ok(one("X-Date", "today")));
    let server = server.headers_with(async |request| {
        Ok(one("X-Signed", request.headers().any(|(name, _)| name == "X-Date")))
    });
    assert_echoes(&Adapter::Blocking.client(server));
    let head = &origin.heads()[0];
    assert_eq!([header(head, "X-Date"), header(head, "X-Signed")], [Some("today"), Some("true")]);
}
