//! Each feature on server-everything, whose tools are its authors' own.

use mcp_sansio_client::model::{CompleteRequest, Content, LogLevel, TaskStatus};
use mcp_sansio_client::{Blocking, Change, Client, ErrorKind, Interest, Request, Value, json};
use mcp_sansio_tests::{Adapter, Transport};

use crate::host::{self, PATIENCE, assert_mentions, call};
use crate::servers::{Running, private_port};

pub(crate) const LONG_CALL: &str = "trigger-long-running-operation";
const DOCUMENT: &str = "demo://resource/static/document/features.md";

#[test]
#[ignore = "needs the servers of .ci/install"]
fn stdio() {
    cell(&Running::everything(Transport::Stdio, 0), Adapter::Blocking);
}

#[test]
#[ignore = "needs the servers of .ci/install, and .ci/interop"]
fn http() {
    cell(&Running::everything(Transport::Http, private_port()), Adapter::Tokio);
}

#[test]
#[ignore = "needs the servers of .ci/install, and .ci/interop"]
fn sse() {
    cell(&Running::everything(Transport::Sse, private_port()), Adapter::Smol);
}

fn cell(running: &Running, adapter: Adapter) {
    let client = host::builder(adapter, running.server()).build().unwrap();
    let server = client.connect().unwrap();
    assert_eq!(server.protocol_version, "2025-11-25");
    assert_eq!(server.server_info.unwrap().name, "mcp-servers/everything");

    // This task takes four seconds, so it runs beside the rest. No listing has said that it is one.
    let arguments = json!({"topic": "python", "ambiguous": true});
    let research = client.start(Request::call_tool("simulate-research-query", arguments));
    for feature in [tools, resources, prompts, progress, subscriptions_and_logs, questions, tasks] {
        feature(&client);
    }
    assert_mentions(&research.wait().unwrap().text(), "Research Report: python (programming)");
    client.close();
}

fn tools(client: &Client<Blocking>) {
    let tools = client.list_tools().unwrap().tools;
    let echo = tools.iter().find(|tool| tool.name == "echo").unwrap();
    assert_eq!(echo.annotations.as_ref().unwrap().read_only_hint, Some(true));
    assert_eq!(call(client, "echo", json!({"message": "hello"})), "Echo: hello");

    let weather =
        client.call_tool("get-structured-content", json!({"location": "Chicago"})).unwrap();
    assert_eq!(weather.structured::<Value>().unwrap()["temperature"], 36);

    let second_block =
        |tool, arguments| client.call_tool(tool, arguments).unwrap().content.remove(1);
    let Content::Image(image) = second_block("get-tiny-image", json!({})) else {
        panic!("no image")
    };
    assert!(image.bytes().unwrap().starts_with(b"\x89PNG"));
    let Content::ResourceLink(link) = second_block("get-resource-links", json!({"count": 1}))
    else {
        panic!("no link")
    };
    assert_eq!(client.read_resource(&link.uri).unwrap().contents[0].uri, link.uri);
    let Content::Resource(embedded) = second_block("get-resource-reference", json!({})) else {
        panic!("no embedded resource")
    };
    assert_eq!(embedded.resource.uri, "demo://resource/dynamic/text/1");
}

fn resources(client: &Client<Blocking>) {
    assert!(client.list_resources().unwrap().resources.iter().any(|it| it.uri == DOCUMENT));
    let document = client.read_resource(DOCUMENT).unwrap().contents.remove(0);
    assert_mentions(&document.text.unwrap(), "# Everything Server - Features");

    let templates = client.list_resource_templates().unwrap().resource_templates;
    let blobs = templates.iter().find(|it| it.uri_template.contains("/blob/")).unwrap();
    let blob = client.read_resource(&blobs.uri_template.replace("{resourceId}", "7")).unwrap();
    assert!(blob.contents[0].bytes().unwrap().starts_with(b"Resource 7"));
}

fn prompts(client: &Client<Blocking>) {
    assert!(client.list_prompts().unwrap().prompts.iter().any(|it| it.name == "args-prompt"));
    let prompt = client.get_prompt("args-prompt", json!({"city": "Oslo"})).unwrap();
    assert_eq!(prompt.messages[0].content.as_text(), Some("What's weather in Oslo?"));

    let name =
        CompleteRequest::prompt("completable-prompt", "name", "").given("department", "Sales");
    assert_eq!(client.complete(name).unwrap().completion.values, ["David", "Eve", "Frank"]);
}

fn progress(client: &Client<Blocking>) {
    let arguments = json!({"duration": 0.2, "steps": 2});
    let (call, reports) = host::call_with_progress(client, LONG_CALL, arguments);
    assert_mentions(&call.wait().unwrap().text(), "completed");
    assert_eq!(reports.iter().map(|it| it.progress).collect::<Vec<_>>(), [1.0, 2.0]);

    // This server has no way to show that it saw a cancellation, and its progress goes on.
    let error = host::cancel_midway(client, LONG_CALL, json!({"duration": 60, "steps": 600}));
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

/// The server logs each subscription, and the end of each, at the info level.
fn subscriptions_and_logs(client: &Client<Blocking>) {
    client.set_log_level(LogLevel::Info).unwrap();
    let mut logs = host::logs(client.watch());
    let mut is_logged = |text: &str| logs.any(|log| log.data.to_string().contains(text));

    let mut changes = client.subscribe(Interest::new().resource(DOCUMENT)).unwrap();
    assert!(is_logged(&format!("Subscribe Resource request for URI: {DOCUMENT}")));
    call(client, "toggle-subscriber-updates", json!({}));
    assert_eq!(changes.next_timeout(PATIENCE), Some(Change::Resource(DOCUMENT.into())));
    call(client, "toggle-subscriber-updates", json!({}));

    drop(changes);
    assert!(is_logged(&format!("Unsubscribe Resource request: {DOCUMENT}")));
}

fn questions(client: &Client<Blocking>) {
    // The handler fills in only the name. The number is the schema's default.
    let form = call(client, "trigger-elicitation-request", json!({}));
    assert_mentions(&form, "- Name: Ada\n- Favorite Integer: 42");
    let visit = call(client, "trigger-url-elicitation", json!({"url": host::SIGN_IN}));
    assert_mentions(&visit, "User completed the URL elicitation flow");

    let sample = call(client, "trigger-sampling-request", json!({"prompt": "a quiet word"}));
    assert_mentions(&sample, "A QUIET WORD");
    assert_mentions(
        &call(client, "get-roots-list", json!({})),
        &format!("Engine\n   URI: {}", host::ROOT),
    );
}

fn tasks(client: &Client<Blocking>) {
    let task = host::detach(client, "simulate-research-query", json!({"topic": "bees"}));
    assert_eq!(task.status, TaskStatus::Working);
    client.send(Request::cancel_task(&task.task_id)).unwrap();
    assert_eq!(
        client.send(Request::get_task(&task.task_id)).unwrap().status,
        TaskStatus::Cancelled
    );
}
