//! A well-formed message is written back as it came, with all that this crate doesn't know of it.

use std::fmt::Debug;
use std::time::Duration;

use mcp_sansio::model::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::clean;

#[track_caller]
fn round_trip<T: FromResult + Serialize + DeserializeOwned + PartialEq + Debug>(value: Value) -> T {
    let typed: T = clean(&value.to_string());
    assert_eq!(serde_json::to_value(&typed).unwrap(), value);
    assert_eq!(serde_json::from_value::<T>(value.clone()).unwrap(), typed);
    let spaced: T = clean(&format!("{value:#}"));
    assert_eq!(serde_json::to_value(spaced).unwrap(), value);
    typed
}

#[test]
fn every_kind_of_content() {
    let result: CallToolResult = round_trip(json!({
        "content": [
            {"type": "text", "text": "one", "annotations": {"audience": ["robot"], "priority": 1}},
            {"type": "image", "data": "AAEC", "mimeType": "image/png", "width": 3},
            {"type": "audio", "data": "", "mimeType": "audio/wav", "_meta": {"a/b": null}},
            {"type": "resource_link", "uri": "x:a", "name": "a", "size": 12},
            {"type": "resource", "resource": {"uri": "x:b", "blob": "/w=="}},
            {"type": "hologram", "text": 5},
            {"type": "text", "text": "two"},
        ],
        "structuredContent": [1, 2.5],
        "resultType": "partial",
        "vendor": {"x": [null]},
    }));
    let [
        Content::Text(text),
        Content::Image(image),
        Content::Audio(_),
        Content::ResourceLink(link),
        Content::Resource(embedded),
        Content::Other(_),
        Content::Text(_),
    ] = &result.content[..]
    else {
        panic!("{result:?}");
    };
    assert_eq!(text.annotations.as_ref().unwrap().audience, [Role::Other("robot".into())]);
    assert_eq!(image.bytes().unwrap(), [0, 1, 2]);
    assert_eq!(link.size, Some(12));
    assert_eq!(*embedded.resource.bytes().unwrap(), [255]);
    assert_eq!(result.text(), "one\ntwo");
    assert_eq!(result.structured::<(u8, f32)>().unwrap(), (1, 2.5));
    assert_eq!(result.extra.keys().collect::<Vec<_>>(), ["vendor"]);
}

#[test]
fn a_default_is_written_only_if_it_was_there() {
    let spelled: CallToolResult = round_trip(json!({"content": [], "isError": false, "_meta": {}}));
    let unspelled: CallToolResult = round_trip(json!({"content": []}));
    assert_eq!(spelled, unspelled);
}

#[test]
fn a_changed_field_is_written_as_it_now_is() {
    let mut tool: Tool = clean(r#"{"name":"a","title":"A","inputSchema":{}}"#);
    tool.title = None;
    tool.icons.push(Icon::new("x:i"));
    tool.extra.insert("name".into(), crate::json("1"));
    let text = serde_json::to_string(&tool).unwrap();
    assert_eq!(text, r#"{"name":"a","inputSchema":{},"icons":[{"src":"x:i"}]}"#);
}

#[test]
fn a_schema_keeps_its_text_and_is_not_copied() {
    let schema = r#"{"z": 1e400, "a": 0.10000000000000000000001, "$ref": "x:y"}"#;
    let json = crate::json(&format!(r#"{{"tools":[{{"name":"t","inputSchema":{schema}}}]}}"#));
    let listing = ListToolsResult::from_result(&json, &mut |it| panic!("{it}")).unwrap();
    let kept = listing.tools[0].input_schema.as_bytes();
    assert_eq!(kept, schema.as_bytes());
    assert!(json.as_bytes().as_ptr_range().contains(&kept.as_ptr()));
}

#[test]
fn listings() {
    let tools: ListToolsResult = round_trip(json!({
        "tools": [{
            "name": "t", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"},
            "annotations": {"destructiveHint": false, "costHint": 3},
            "execution": {"taskSupport": "required"},
            "icons": [{"src": "x:i", "sizes": ["any"], "theme": "sepia"}],
        }],
        "nextCursor": "", "ttlMs": 0, "cacheScope": "public",
    }));
    assert_eq!((tools.next_cursor.as_deref(), tools.ttl_ms), (Some(""), Some(0)));
    assert_eq!(tools.tools[0].annotations.as_ref().unwrap().destructive_hint, Some(false));
    assert_eq!(tools.tools[0].execution.as_ref().unwrap().task_support, TaskSupport::Required);

    let prompts: ListPromptsResult = round_trip(json!({
        "prompts": [{"name": "p", "arguments": [{"name": "a", "required": true}, {"name": "b"}]}],
    }));
    assert!(prompts.prompts[0].arguments[0].required);
    round_trip::<ListResourcesResult>(json!({"resources": [{"uri": "x:a", "name": ""}]}));
    round_trip::<ListResourceTemplatesResult>(json!({
        "resourceTemplates": [{"uriTemplate": "x:{a}", "name": "a", "mimeType": "a/b"}],
    }));
}

#[test]
fn a_sampled_message_keeps_its_shape() {
    let block = json!({"type": "text", "text": "hi"});
    let bare: SamplingMessage = round_trip(json!({"role": "user", "content": block}));
    let listed: SamplingMessage = round_trip(json!({"role": "user", "content": [block]}));
    assert_eq!(bare, listed);
    assert_eq!(bare.content.text(), "hi");
}

#[test]
fn both_forms_of_a_task() {
    let old: Task =
        round_trip(json!({"taskId": "a", "status": "working", "ttl": null, "pollInterval": 50}));
    assert_eq!((old.ttl(), old.poll_interval()), (None, Some(Duration::from_millis(50))));

    let new: Task = round_trip(json!({
        "taskId": "a", "status": "completed", "ttlMs": 9000, "pollIntervalMs": 1000,
        "result": {"content": []}, "resultType": "complete",
    }));
    assert_eq!(new.ttl(), Some(Duration::from_secs(9)));
    assert_eq!(new.poll_interval(), Some(Duration::from_secs(1)));
    assert_eq!(new.status, TaskStatus::Completed);
}

#[test]
fn a_detached_call_is_a_task_only_if_it_names_one() {
    let outcome = clean(r#"{"task":{"taskId":"a","status":"working"}}"#);
    assert!(matches!(outcome, TaskOutcome::Task(task) if task.task_id == "a"));
    let outcome = clean(r#"{"content":[],"task":"wash up"}"#);
    assert!(matches!(outcome, TaskOutcome::Done(result) if result.extra.contains_key("task")));
}

#[test]
fn the_handshake_of_2025() {
    let info: ServerInfo = round_trip(json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}, "logging": {}, "tasks": {"list": {}}, "teleport": true},
        "serverInfo": {"name": "s", "version": "1", "websiteUrl": "https://example.com"},
    }));
    assert!(info.capabilities.tools.is_some() && info.capabilities.prompts.is_none());
    assert_eq!(info.server_info.unwrap().name, "s");
}

#[test]
fn the_url_elicitation_of_2025() {
    let visit =
        json!({"mode": "url", "message": "m", "url": "https://a.example", "elicitationId": "e"});
    let required: ElicitationRequired = round_trip(json!({"elicitations": [visit]}));
    let complete: ElicitationComplete = round_trip(json!({"elicitationId": "e"}));
    assert_eq!(required.elicitations[0].mode, ElicitMode::Url);
    assert_eq!(required.elicitations[0].elicitation_id, Some(complete.elicitation_id));
}

#[test]
fn numbers_keep_their_value() {
    round_trip::<Progress>(json!({"progressToken": 7, "progress": 0.25, "total": 100}));
    round_trip::<Progress>(json!({"progress": -3, "total": 1e300}));
    round_trip::<Resource>(json!({"uri": "x:a", "name": "a", "size": u64::MAX}));
}
