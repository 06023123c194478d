//! Pins the core's allocations per call, so that a regression shows without timing anything.

use std::collections::BTreeMap;

use bytes::Bytes;
use mcp_sansio::model::{CallToolResult, FromResult};
use mcp_sansio::{Action, Config, Event, HttpTransport, Input, Instant, Request, Session, Version};
use serde_json::{Value, json};

const WARM_UP: u64 = 100;
const CALLS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Transport {
    Stdio,
    Json,
    Sse,
}

/// From building the request to the decoded result, whose list and text are two of them.
#[test]
fn a_small_call_makes_a_fixed_number_of_allocations() {
    let transports = [Transport::Stdio, Transport::Json, Transport::Sse];
    let counts = [Version::V2025_11_25, Version::V2026_07_28]
        .map(|version| transports.map(|transport| allocations_per_call(transport, version)));
    assert_eq!(counts, [[6, 10, 11], [6, 11, 12]], "by revision, then by {transports:?}");
}

fn allocations_per_call(transport: Transport, version: Version) -> u64 {
    let mut host = Host::new(transport, version);
    (0..WARM_UP).for_each(|_| host.call());
    let counted = allocation_counter::measure(|| (0..CALLS).for_each(|_| host.call()));
    // Rounding down leaves out the odd growth of a table.
    counted.count_total / CALLS
}

/// A session, with a server that answers at once and whose own allocations are not counted.
struct Host {
    session: Session,
    transport: Transport,
    version: Version,
    arguments: BTreeMap<&'static str, &'static str>,
}

impl Host {
    fn new(transport: Transport, version: Version) -> Self {
        let config = match transport {
            Transport::Stdio => Config::stdio(),
            _ => Config::http("http://127.0.0.1/mcp".parse().unwrap(), HttpTransport::Streamable),
        };
        let session = Session::new(config.versions(version..=version));
        Self { session, transport, version, arguments: [("message", "hello")].into() }
    }

    fn call(&mut self) {
        let call = self.session.request(Instant::ZERO, Request::call_tool("echo", &self.arguments));
        while let Some(action) = self.session.poll_action() {
            self.perform(action);
        }
        let mut result = None;
        while let Some(event) = self.session.poll_event() {
            match event {
                Event::Completed(ended, outcome) if ended == call => result = Some(outcome),
                _ => {}
            }
        }
        let result = CallToolResult::from_result(&result.unwrap().unwrap(), &mut drop).unwrap();
        assert_eq!(result.text(), "hello");
    }

    fn perform(&mut self, action: Action) {
        let mut feed = |input| self.session.handle_input(Instant::ZERO, input);
        match action {
            Action::Open(channel) => feed(Input::opened(channel)),
            Action::Write(channel, lines) => {
                feed(Input::written(channel));
                for line in lines.split_inclusive(|&byte| byte == b'\n') {
                    if let Some(reply) = reply(line, self.transport, self.version) {
                        feed(Input::data(channel, reply));
                    }
                }
            }
            Action::Http(channel, request) if request.method() == "GET" => {
                feed(Input::opened(channel));
                feed(Input::head(channel, 405, [("allow", "POST")]));
                feed(Input::ended(channel));
            }
            Action::Http(channel, request) => {
                let is_sse = self.transport == Transport::Sse;
                let kind = if is_sse { "text/event-stream" } else { "application/json" };
                let reply = reply(request.body(), self.transport, self.version);
                let status = if reply.is_some() { 200 } else { 202 };
                feed(Input::opened(channel));
                feed(Input::head(channel, status, [("content-type", kind)]));
                reply.into_iter().for_each(|body| feed(Input::data(channel, body)));
                feed(Input::ended(channel));
            }
            _ => {}
        }
    }
}

/// The framed response to `message`, unless that is a notification.
fn reply(message: &[u8], transport: Transport, version: Version) -> Option<Bytes> {
    let mut framed = None;
    allocation_counter::opt_out(|| {
        let message: Value = serde_json::from_slice(message).unwrap();
        let Some(id) = message.get("id") else { return };
        let result = match message["method"].as_str().unwrap() {
            "tools/call" => json!({"content": [{"type": "text", "text": "hello"}]}),
            _ => json!({
                "protocolVersion": version.to_string(),
                "supportedVersions": [version.to_string()],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "prompt", "version": "1.0.0"},
            }),
        };
        let response = json!({"jsonrpc": "2.0", "id": id, "result": result});
        let text = match transport {
            Transport::Stdio | Transport::Json => format!("{response}\n"),
            Transport::Sse => format!("event: message\ndata: {response}\n\n"),
        };
        framed = Some(Bytes::from_owner(text));
    });
    framed
}
