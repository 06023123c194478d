//! What a host builds, and the helpers that it reads with.

use std::borrow::Cow;

use mcp_sansio::Request;
use mcp_sansio::model::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::clean;

fn written(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap()
}

#[test]
fn answers_to_elicitation() {
    let accepted = ElicitResult::accept(json!({"age": 3}));
    assert_eq!(written(accepted), json!({"action": "accept", "content": {"age": 3}}));
    assert_eq!(written(ElicitResult::accept(Value::Null)), json!({"action": "accept"}));
    assert_eq!(written(ElicitResult::accept_url()), json!({"action": "accept"}));
    assert_eq!(written(ElicitResult::decline()), json!({"action": "decline"}));
    assert_eq!(written(ElicitResult::cancel()), json!({"action": "cancel"}));
}

#[test]
fn answers_to_sampling() {
    assert_eq!(
        written(CreateMessageResult::new("m", "hi")),
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "hi"}})
    );
    let blocks = vec![Content::image([255], "image/png"), Content::tool_use("1", "t", json!({}))];
    assert_eq!(
        written(CreateMessageResult::new("m", blocks).stopped(StopReason::ToolUse)),
        json!({"role": "assistant", "model": "m", "stopReason": "toolUse", "content": [
            {"type": "image", "data": "/w==", "mimeType": "image/png"},
            {"type": "tool_use", "id": "1", "name": "t", "input": {}},
        ]})
    );
}

#[test]
fn answers_with_roots() {
    let roots = ListRootsResult::new([Root::new("file:///a").named("A"), Root::new("file:///b")]);
    let expected = json!({"roots": [{"uri": "file:///a", "name": "A"}, {"uri": "file:///b"}]});
    assert_eq!(written(roots), expected);
    assert_eq!(written(ListRootsResult::default()), json!({"roots": []}));
}

#[test]
fn completion_requests() {
    assert_eq!(
        written(CompleteRequest::resource("x:{a}/{b}", "b", "pre").given("a", "1")),
        json!({
            "ref": {"type": "ref/resource", "uri": "x:{a}/{b}"},
            "argument": {"name": "b", "value": "pre"},
            "context": {"arguments": {"a": "1"}},
        })
    );
}

#[test]
fn a_request_names_its_tool() {
    assert_eq!(Request::call_tool("a\"b", json!({"name": "c"})).tool_name().unwrap(), "a\"b");
    assert_eq!(Request::get_prompt("p", ()).tool_name(), None);
}

#[test]
fn one_block_of_text_is_borrowed() {
    let result = CallToolResult::new([Content::audio([], "audio/wav"), Content::text("a")]);
    assert!(matches!(result.text(), Cow::Borrowed("a")));
}

#[test]
fn absent_structured_content() {
    let result: CallToolResult = clean(r#"{"content":[]}"#);
    assert_eq!(result.structured::<Option<u8>>(), Ok(None));
    let error = result.structured::<u8>().unwrap_err();
    assert_eq!(error.to_string(), "the tool's result has no structured content");
}

#[test]
fn log_levels_compare_by_severity() {
    let names = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
    assert!(names.map(LogLevel::from).is_sorted_by(|a, b| a < b));
    assert!(LogLevel::from("fatal") > LogLevel::Emergency);
}

#[test]
fn content_is_cheap_to_hold() {
    assert!(size_of::<Content>() <= 96, "{}", size_of::<Content>());
}
