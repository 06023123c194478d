//! The user's side of every test: one set of handlers, whatever the server, era or transport.

use std::iter;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use mcp_sansio_client::model::{
    CallToolResult, Content, CreateMessageResult, ElicitMode, ElicitResult, ListRootsResult,
    LogMessage, Progress, Root, Task, TaskOutcome,
};
use mcp_sansio_client::{
    Blocking, Builder, Call, Client, Error, Event, Offer, Request, Server, Value, Watch, json,
};
use mcp_sansio_tests::Adapter;

/// How long to wait for something that is on its way, on a loaded machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
pub(crate) const ROOT: &str = "file:///projects/engine";
pub(crate) const SIGN_IN: &str = "https://example.com/sign-in";

/// Its answers depend on the questions, so a server's result shows that both arrived whole.
pub(crate) fn builder(adapter: Adapter, server: Server) -> Builder<Blocking> {
    adapter
        .builder(server)
        // A server that is slow to start on a loaded machine must not be taken for a legacy one.
        .configure(|config| config.connect_timeout(10 * PATIENCE))
        .configure(|config| config.offer(Offer::UrlElicitation).offer(Offer::SamplingWithTools))
        .on_elicitation(|request, _| {
            if request.mode == ElicitMode::Url {
                let expected = request.url.as_deref() == Some(SIGN_IN);
                return Ok(if expected {
                    ElicitResult::accept_url()
                } else {
                    ElicitResult::decline()
                });
            }
            let schema: Value =
                request.requested_schema.ok_or("the form has no schema")?.decode()?;
            let field = schema["required"][0].as_str().ok_or("the form requires nothing")?;
            let first_choice = schema["properties"][field]["oneOf"][0]["const"].as_str();
            Ok(ElicitResult::accept(json!({field: first_choice.unwrap_or("Ada")})))
        })
        .on_sampling(|request, _| {
            let prompt = request.messages[0].content.text();
            let content = match request.tools.first() {
                Some(tool) => Content::tool_use("use-1", &tool.name, json!({"query": prompt})),
                None => Content::text(prompt.to_uppercase()),
            };
            Ok(CreateMessageResult::new("parrot", content))
        })
        .on_roots(|_| Ok(ListRootsResult::new([Root::new(ROOT).named("Engine")])))
}

/// The text of a tool's result, which must not be an error.
#[track_caller]
pub(crate) fn call(client: &Client<Blocking>, tool: &str, arguments: Value) -> String {
    let result = client.call_tool(tool, arguments).unwrap();
    assert!(!result.is_error, "{tool} failed: {}", result.text());
    result.text().into_owned()
}

/// Begins a tool call, and gives its progress reports as they are awaited.
pub(crate) fn call_with_progress(
    client: &Client<Blocking>,
    tool: &str,
    arguments: Value,
) -> (Call<CallToolResult>, Receiver<Progress>) {
    let (sender, reports) = mpsc::channel();
    let call = client.start(Request::call_tool(tool, arguments));
    (call.on_progress(move |progress| sender.send(progress).unwrap()), reports)
}

/// Cancels a tool call once its progress shows that the server is running it.
pub(crate) fn cancel_midway(client: &Client<Blocking>, tool: &str, arguments: Value) -> Error {
    let call = client.start(Request::call_tool(tool, arguments));
    let canceller = call.canceller();
    call.on_progress(move |_| canceller.cancel()).wait().unwrap_err()
}

/// Calls a tool that must become a task, and leaves that running.
#[track_caller]
pub(crate) fn detach(client: &Client<Blocking>, tool: &str, arguments: Value) -> Task {
    match client.send(Request::call_tool(tool, arguments).detach()).unwrap() {
        TaskOutcome::Task(task) => task,
        other => panic!("{tool} did not become a task: {other:?}"),
    }
}

/// The log messages that a watch sees.
pub(crate) fn logs(mut watch: Watch<Blocking>) -> impl Iterator<Item = LogMessage> {
    iter::from_fn(move || watch.next_timeout(PATIENCE)).filter_map(|event| match event {
        Event::Notification(note) => note.log_message(),
        _ => None,
    })
}

/// The diagnostics that a watch has seen so far.
pub(crate) fn diagnostics(mut watch: Watch<Blocking>) -> Vec<Event> {
    let events = iter::from_fn(|| watch.next_timeout(Duration::ZERO));
    events.filter(|event| matches!(event, Event::Diagnostic(_))).collect()
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
