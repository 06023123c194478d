//! Structured results against their tool's output schema.

use std::net::TcpListener;

use mcp_sansio_blocking::Client;
use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Delivery, Error, ErrorKind, Value, json};
use mcp_sansio_tests::{each_adapter, each_setup, eventually};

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
