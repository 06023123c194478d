//! Structured results against their tool's output schema.

use std::net::TcpListener;
use std::time::Duration;

use mcp_sansio_blocking::Client;
use mcp_sansio_client::model::{CallToolResult, TaskOutcome};
use mcp_sansio_client::{Delivery, Error, ErrorKind, Event, Request, State, Value, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport, each_adapter, each_setup, eventually};

use crate::{received, stdio_server, text};

fn set_schema(client: &Client, schema: Value) {
    text(client, "set_schema", json!({"schema": schema}));
}

fn readings_of(kind: &str) -> Value {
    json!({"type": "object", "properties": {"readings": {"items": {"type": kind}}}})
}

fn reply(client: &Client, output: Value) -> Result<CallToolResult, Error> {
    client.call_tool("reply", json!({"result": {"content": [], "structuredContent": output}}))
}

fn validating_client() -> Client {
    mcp_sansio_blocking::builder(stdio_server()).validate_outputs().build().unwrap()
}

#[test]
fn a_result_that_breaks_its_schema_fails_with_the_path_named() {
    each_setup(|setup| {
        let client = setup.builder().validate_outputs().build().unwrap();
        set_schema(&client, readings_of("number"));
        let error = reply(&client, json!({"readings": [1, "a secret"]})).unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::InvalidReply, Delivery::Answered));
        let message = error.to_string();
        assert!(message.contains("/readings/1") && !message.contains("secret"), "{message}");
        reply(&client, json!({"readings": [1, 2]})).unwrap();
    });
}

#[test]
fn with_validation_off_it_is_returned() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        set_schema(&client, readings_of("number"));
        let output = json!({"readings": ["one"]});
        assert_eq!(reply(&client, output.clone()).unwrap().structured::<Value>().unwrap(), output);
        assert!(received(&client, "tools/list").is_empty());
    });
}

#[test]
fn a_changed_schema_is_followed() {
    each_setup(|setup| {
        let client = setup.builder().validate_outputs().build().unwrap();
        set_schema(&client, readings_of("number"));
        reply(&client, json!({"readings": [1]})).unwrap();
        eventually("the old schema is dropped", || {
            set_schema(&client, readings_of("string"));
            reply(&client, json!({"readings": [1]})).is_err()
        });
        set_schema(&client, readings_of("boolean"));
        reply(&client, json!({"readings": [true]})).unwrap();
    });
}

#[test]
fn one_listing_serves_many_calls() {
    let client = validating_client();
    set_schema(&client, readings_of("number"));
    for reading in 0..5 {
        reply(&client, json!({"readings": [reading]})).unwrap();
    }
    assert_eq!(received(&client, "tools/list").len(), 1);
}

#[test]
fn only_a_tool_s_own_error_may_lack_structured_content() {
    let client = validating_client();
    set_schema(&client, readings_of("number"));
    let reply =
        |failed| client.call_tool("reply", json!({"result": {"content": [], "isError": failed}}));
    assert!(reply(true).unwrap().is_error);
    assert!(reply(false).unwrap_err().to_string().contains("no structured content"));
}

#[test]
fn a_reference_is_followed_within_the_schema_and_never_fetched() {
    let client = validating_client();
    let schema = json!({"$ref": "#/$defs/it", "$defs": {"it": readings_of("number")}});
    set_schema(&client, schema);
    assert!(
        reply(&client, json!({"readings": [""]})).unwrap_err().to_string().contains("/readings/0")
    );

    set_schema(&client, json!({"allOf": [{"$ref": "#"}], "required": ["a"]}));
    assert_eq!(reply(&client, json!({})).unwrap_err().kind(), ErrorKind::InvalidReply);

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    set_schema(&client, json!({"$ref": format!("http://{}/s", listener.local_addr().unwrap())}));
    let error = reply(&client, json!({})).unwrap_err();
    assert!(error.to_string().contains("outputSchema is unusable"), "{error}");
    assert!(listener.accept().is_err());
}

#[test]
fn the_wrong_leaf_of_a_recursive_union_is_named() {
    let branch = |kind| {
        let properties =
            json!({"kind": {"const": kind}, "inner": {"$ref": "#"}, "n": {"minimum": 0}});
        json!({"properties": properties})
    };
    let tree = |n| (0..40).fold(json!({"n": n}), |inner, _| json!({"kind": "c", "inner": inner}));
    let client = validating_client();
    set_schema(&client, json!({"anyOf": [branch("a"), branch("b"), branch("c")]}));
    reply(&client, tree(1)).unwrap();
    let message = reply(&client, tree(-1)).unwrap_err().to_string();
    assert!(message.contains(&format!("structuredContent{}/n:", "/inner".repeat(40))), "{message}");
}

#[test]
fn a_check_past_its_limit_fails_that_call_alone() {
    let client = validating_client();
    set_schema(&client, json!({"items": {"allOf": vec![json!({}); 2000]}}));
    let error = reply(&client, json!(vec![1; 2000])).unwrap_err();
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::Limit, Delivery::Answered));
    assert!(error.to_string().contains("steps"), "{error}");
    reply(&client, json!([1])).unwrap();
}

fn reply_within(limit: Duration, stops_listing: bool) -> Request<CallToolResult> {
    let result = json!({"content": [], "structuredContent": {}});
    let arguments = json!({"result": result, "stop_listing": stops_listing});
    Request::call_tool("reply", arguments).total_timeout(limit)
}

#[test]
fn the_call_s_deadline_holds_for_the_listing() {
    let client = validating_client();
    client.connect().unwrap();
    let error = client.send(reply_within(Duration::from_secs(1), true)).unwrap_err();
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::Timeout, Delivery::Answered));
    assert!(error.to_string().contains("total_timeout"), "{error}");
}

#[test]
fn a_result_that_came_in_time_waits_for_a_late_caller() {
    let (client, limit) = (validating_client(), Duration::from_secs(1));
    client.connect().unwrap();
    let call = client.start(reply_within(limit, false));
    std::thread::sleep(limit);
    call.wait().unwrap();
}

#[test]
fn null_is_checked_as_null() {
    let client = validating_client();
    set_schema(&client, json!({"type": ["object", "null"]}));
    reply(&client, Value::Null).unwrap();
    set_schema(&client, json!({"type": "object"}));
    let message = reply(&client, Value::Null).unwrap_err().to_string();
    assert!(message.contains(r#"is not of type "object""#), "{message}");
}

#[test]
fn no_odd_spelling_gets_round_the_check() {
    let client = validating_client();
    set_schema(&client, json!({"type": "object"}));
    let result = json!({"content": [], "structuredContent": 1, "task": {"taskId": "t"}});
    let error = client.call_tool("reply", json!({"result": result})).unwrap_err();
    assert!(error.to_string().contains("breaks its outputSchema"), "{error}");
    set_schema(&client, json!(false));
    assert_eq!(reply(&client, json!({})).unwrap_err().kind(), ErrorKind::InvalidReply);
}

#[test]
fn an_awaited_task_is_checked_against_its_tool_s_schema() {
    let server = TestServer::start(Transport::Stdio, Era::Modern);
    let client = mcp_sansio_blocking::builder(server.server()).validate_outputs().build().unwrap();
    set_schema(&client, json!({"type": "number"}));
    let task = |output: Value| json!({"content": [], "structuredContent": output}).to_string();
    let detached = |id: String| {
        let created = json!({"resultType": "task", "taskId": id, "status": "working"});
        let outcome = client.send(Request::call_tool("reply", json!({"result": created})).detach());
        assert!(matches!(outcome, Ok(TaskOutcome::Task(_))), "{outcome:?}");
        client.send(Request::await_task(id))
    };
    detached(task(json!(1))).unwrap();
    let named = client.send(Request::await_task_of("reply", task(json!("two"))));
    for outcome in [detached(task(json!("one"))), detached(task(Value::Null)), named] {
        let error = outcome.unwrap_err();
        assert!(error.to_string().contains("breaks its outputSchema"), "{error}");
    }
    assert!(received(&client, "tasks/get").iter().all(|poll| poll["params"]["name"].is_null()));

    let events = client.watch();
    client.send(Request::await_task(task(json!("three")))).unwrap();
    client.close();
    let is_warning =
        |event| matches!(event, Event::Diagnostic(it) if it.to_string().contains("unvalidated"));
    assert!(events.take_while(|event| *event != Event::State(State::Closed)).any(is_warning));
}
