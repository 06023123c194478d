//! One suite for all three adapters, against the test server as a real process.

mod bad_input;
mod calls;
mod handlers;
mod hosted;
mod hosts;
mod notifications;
mod recording;
mod runtimes;
mod tracing;
mod validation;

use std::time::Duration;

use mcp_sansio_client::{Call, Client, Request, Server, Value, json, model::CallToolResult};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport, eventually};

/// How long to wait for something that must come.
const PATIENCE: Duration = Duration::from_secs(30);

fn stdio_server() -> Server {
    TestServer::start(Transport::Stdio, Era::Legacy).server()
}

fn start<M>(client: &Client<M>, tool: &str, arguments: Value) -> Call<CallToolResult> {
    client.start(Request::call_tool(tool, arguments))
}

/// Calls a tool that must succeed, and gives its text.
#[track_caller]
fn text<M>(client: &Client<M>, tool: &str, arguments: Value) -> String {
    start(client, tool, arguments).wait().unwrap().text().into_owned()
}

#[track_caller]
fn assert_works<M>(client: &Client<M>) {
    assert_eq!(text(client, "echo", json!({"message": "still here"})), "still here");
}

/// The messages that the server has received.
fn journal<M>(client: &Client<M>) -> Vec<Value> {
    serde_json::from_str(&text(client, "journal", json!({}))).unwrap()
}

/// Those with this method, or that called this tool.
fn received<M>(client: &Client<M>, name: &str) -> Vec<Value> {
    let mut journal = journal(client);
    journal.retain(|message| message["method"] == name || message["params"]["name"] == name);
    journal
}

/// A call that the server has received and will never answer.
fn hanging_call<M>(client: &Client<M>) -> Call<CallToolResult> {
    let before = received(client, "hang").len();
    let call = start(client, "hang", json!({}));
    eventually("the server got the call", || received(client, "hang").len() > before);
    call
}
