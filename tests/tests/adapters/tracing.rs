//! What the feature `tracing` reports, and what it keeps to itself.

use std::fmt::{Debug, Write};
use std::sync::Mutex;

use mcp_sansio_client::json;
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

static TRACE: Mutex<String> = Mutex::new(String::new());

struct Collector;

impl Subscriber for Collector {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn event(&self, event: &Event<'_>) {
        let mut trace = TRACE.lock().unwrap();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(trace, "{field}={value:?} ").unwrap();
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn the_trace_tells_the_story_without_payloads_or_secrets() {
    // Global, since the driver's thread traces too.
    tracing::subscriber::set_global_default(Collector).unwrap();
    let server = TestServer::start(Transport::Http, Era::Legacy);
    let server_with_key = server.server().header("X-Key", "hush-header");
    let client = mcp_sansio_blocking::connect(server_with_key).unwrap();
    client.call_tool("echo", json!({"message": "hush-payload"})).unwrap();
    client.call_tool("hush-name-in-the-server's-error", ()).unwrap_err();
    client.close();

    let trace = TRACE.lock().unwrap().clone();
    for expected in [r#"method="tools/call""#, "call succeeded", "kind=Rpc", "state=Connected"] {
        assert!(trace.contains(expected), "{expected}");
    }
    assert!(!trace.contains("hush"));
}
