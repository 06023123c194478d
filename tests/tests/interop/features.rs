//! Each feature of the protocol, as a user meets it on the servers of `tests/servers`. Nothing here
//! knows the SDK, the era or the transport.

use mcp_sansio_client::model::{CompleteRequest, Content, LogLevel, Role, TaskStatus};
use mcp_sansio_client::{
    Blocking, Change, Client, Delivery, ErrorKind, Interest, Request, Value, json,
};
use mcp_sansio_tests::eventually;

use crate::host::{self, PATIENCE, assert_mentions, call};

pub(crate) const GREETING: &str = "note://greeting";
const BYTES: [u8; 4] = [0, 1, 254, 255];

/// Must come before any listing: the session has to find out for itself that 2026-07-28 wants this
/// argument in a header, encoded.
pub(crate) fn mirrored_header(client: &Client<Blocking>) {
    assert_eq!(call(client, "locate", json!({"region": " Zürich "})), " Zürich ");
}

pub(crate) fn tools(client: &Client<Blocking>) {
    let tools = client.list_tools().unwrap().tools;
    let tool = |name| tools.iter().find(|tool| tool.name == name).expect(name);
    assert_eq!(tool("echo").description.as_deref(), Some("Returns the message."));
    assert_eq!(tool("add").input_schema.decode::<Value>().unwrap()["required"], json!(["a", "b"]));
    assert!(tool("add").output_schema.is_some());
    // On a server that pages its tools, this is on the last page.
    assert!(tool("ask_roots").input_schema.decode::<Value>().unwrap().is_object());

    let message = "two\nlines, \"quoted\", \u{2028} 世界 🦀".repeat(5000);
    assert!(call(client, "echo", json!({"message": message})) == message);

    let sum = client.call_tool("add", json!({"a": 1200, "b": 34})).unwrap();
    assert_eq!(sum.structured::<Value>().unwrap(), json!({"sum": 1234}));

    let picture = client.call_tool("picture", ()).unwrap();
    let [Content::Image(image)] = &picture.content[..] else { panic!("no image: {picture:?}") };
    assert_eq!((&*image.mime_type, image.bytes().unwrap()), ("image/png", BYTES.to_vec()));

    let failure = client.call_tool("fail", ()).unwrap();
    assert!(failure.is_error);
    assert_mentions(&failure.text(), "out of paper");
}

/// Some SDKs call this an error of the tool, and some an error of the protocol.
pub(crate) fn unknown_tool(client: &Client<Blocking>) {
    let message = match client.call_tool("nonesuch", ()) {
        Ok(result) if result.is_error => result.text().into_owned(),
        Err(error) if error.delivery() == Delivery::Answered => error.to_string(),
        other => panic!("the server should have refused: {other:?}"),
    };
    assert_mentions(&message, "nonesuch");
}

pub(crate) fn meta(client: &Client<Blocking>) {
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let result = client.send(Request::call_tool("trace", ()).meta("traceparent", parent)).unwrap();
    assert_eq!(result.meta["seen"].decode::<&str>().unwrap(), parent);
}

pub(crate) fn calls_at_once(client: &Client<Blocking>) {
    let echo =
        |n: usize| client.start(Request::call_tool("echo", json!({"message": n.to_string()})));
    let calls: Vec<_> = (0..20).map(echo).collect();
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(call.wait().unwrap().text(), n.to_string());
    }
}

pub(crate) fn resources(client: &Client<Blocking>) {
    let resources = client.list_resources().unwrap().resources;
    let uris: Vec<_> = resources.iter().map(|resource| &resource.uri).collect();
    assert_eq!(uris, [GREETING, "note://bytes"]);
    let templates = client.list_resource_templates().unwrap().resource_templates;
    assert_eq!(templates[0].uri_template, "note://users/{name}");

    let read = |uri| client.read_resource(uri).unwrap().contents[0].bytes().unwrap().into_owned();
    assert_eq!(read(GREETING), "Grüße, 世界".as_bytes());
    assert_eq!(read("note://bytes"), BYTES);
    assert_eq!(read("note://users/ada"), b"Notes on ada");

    let error = client.read_resource("note://nothing").unwrap_err();
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::Rpc, Delivery::Answered), "{error}");
    assert_mentions(&error.to_string(), "note://nothing");
}

pub(crate) fn prompts(client: &Client<Blocking>) {
    let prompt = &client.list_prompts().unwrap().prompts[0];
    let argument = &prompt.arguments[0];
    assert_eq!((&*prompt.name, &*argument.name, argument.required), ("greet", "name", true));

    let message = &client.get_prompt("greet", json!({"name": "Ada"})).unwrap().messages[0];
    assert_eq!(
        (&message.role, message.content.as_text()),
        (&Role::User, Some("Say hello to Ada."))
    );
}

pub(crate) fn completion(client: &Client<Blocking>) {
    let result = client.complete(CompleteRequest::prompt("greet", "name", "A")).unwrap();
    assert_eq!(result.completion.values, ["Ada", "Alan"]);
}

pub(crate) fn progress(client: &Client<Blocking>) {
    let (call, reports) = host::call_with_progress(client, "count", json!({"steps": 3}));
    assert_eq!(call.wait().unwrap().text(), "counted to 3");
    let seen: Vec<_> = reports.iter().map(|it| (it.progress, it.total, it.message)).collect();
    let step = |n: f64| (n, Some(3.0), Some(format!("step {n}")));
    assert_eq!(seen, [1.0, 2.0, 3.0].map(step));
}

pub(crate) fn cancellation(client: &Client<Blocking>) {
    server_sees_a_cancellation(client, || {
        let error = host::cancel_midway(client, "hang", json!({}));
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::Cancelled, Delivery::MayHaveRun));
    });
}

fn server_sees_a_cancellation(client: &Client<Blocking>, cancel: impl FnOnce()) {
    let seen = || call(client, "cancellations", json!({})).parse::<u32>().unwrap();
    let before = seen();
    cancel();
    eventually("the server saw the cancellation", || seen() == before + 1);
}

pub(crate) fn subscriptions(client: &Client<Blocking>) {
    let mut tools = client.subscribe(Interest::new().tools()).unwrap();
    let mut greeting = client.subscribe(Interest::new().resource(GREETING)).unwrap();
    call(client, "touch", json!({}));
    // In the legacy era, the Python SDK reports changes that it has not announced it would.
    for (changes, expected) in
        [(&mut tools, Change::Tools), (&mut greeting, Change::Resource(GREETING.into()))]
    {
        let refusal = Change::Refused(expected.clone().into());
        let first = changes.next_timeout(PATIENCE).filter(|change| *change != refusal);
        assert_eq!(first.or_else(|| changes.next_timeout(PATIENCE)), Some(expected));
    }

    // Ending one subscription leaves the other.
    drop(tools);
    call(client, "touch", json!({}));
    assert_eq!(greeting.next_timeout(PATIENCE), Some(Change::Resource(GREETING.into())));
}

pub(crate) fn logging(client: &Client<Blocking>) {
    let mut logs = host::logs(client.watch());
    for level in [LogLevel::Warning, LogLevel::Debug] {
        client.set_log_level(level).unwrap();
        call(client, "log", json!({}));
    }
    let (warning, debug) = ((LogLevel::Warning, "trouble"), (LogLevel::Debug, "detail"));
    for (level, text) in [warning.clone(), debug, warning] {
        let message = logs.next().expect(text);
        assert_eq!(message.level, level);
        assert_mentions(&message.data.to_string(), text);
    }
}

pub(crate) fn elicitation(client: &Client<Blocking>) {
    assert_eq!(call(client, "ask_name", json!({})), "Hello, Ada");
    assert_eq!(call(client, "ask_visit", json!({})), "accept");
}

pub(crate) fn sampling(client: &Client<Blocking>) {
    assert_eq!(call(client, "ask_model", json!({})), "parrot: WHAT IS THE CAPITAL OF FRANCE?");
    assert_eq!(call(client, "ask_agent", json!({})), "atlas: What is the capital of France?");
}

pub(crate) fn roots(client: &Client<Blocking>) {
    assert_eq!(call(client, "ask_roots", json!({})), host::ROOT);
}

pub(crate) fn tasks(client: &Client<Blocking>) {
    assert_eq!(call(client, "report", json!({"topic": "bees"})), "Report on bees for Ada");

    let task = host::detach(client, "report", json!({"topic": "ants"}));
    let status = |id| client.send(Request::get_task(id)).unwrap().status;
    eventually("the task asks for input", || status(&task.task_id) == TaskStatus::InputRequired);
    let result = client.send(Request::await_task(&task.task_id)).unwrap();
    assert_eq!(result.text(), "Report on ants for Ada");

    let task = host::detach(client, "hang_task", json!({}));
    server_sees_a_cancellation(client, || {
        client.send(Request::cancel_task(&task.task_id)).unwrap()
    });
    let error = client.send(Request::await_task(&task.task_id)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled, "{error}");

    // Giving up on a call that waits for a task cancels the task.
    let task = host::detach(client, "hang_task", json!({}));
    server_sees_a_cancellation(client, || {
        let waiting = client.start(Request::await_task(&task.task_id));
        client.ping().unwrap();
        drop(waiting);
    });
    eventually("the task is cancelled", || status(&task.task_id) == TaskStatus::Cancelled);
}
