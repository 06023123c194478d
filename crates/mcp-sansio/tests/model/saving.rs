//! The types inside a host's own. CI also runs this with `arbitrary_precision` and `preserve_order`.

use std::fmt::Debug;

use mcp_sansio::model::*;
use mcp_sansio::{Json, RpcError};
use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::properties::{lookalike, seeded};
use crate::{clean, decode, json, try_decode};

trait Saved: Serialize + DeserializeOwned + PartialEq + Debug + Clone {}
impl<T: Serialize + DeserializeOwned + PartialEq + Debug + Clone> Saved for T {}

#[derive(Serialize, Deserialize, PartialEq, Debug, Clone)]
#[serde(tag = "$kind")]
enum Tagged<T> {
    Whole(T),
    Field { value: T },
}

/// In a `Value` the content comes before this tag, so serde has to buffer it.
#[derive(Serialize, Deserialize, PartialEq, Debug, Clone)]
#[serde(tag = "kind", content = "body")]
enum Adjacent<T> {
    Whole(T),
}

#[derive(Serialize, Deserialize, PartialEq, Debug, Clone)]
#[serde(untagged)]
enum Either<A, B> {
    First(A),
    Second(B),
}

#[derive(Serialize, Deserialize, PartialEq, Debug, Clone)]
struct Flat<T> {
    saved_at: u32,
    #[serde(flatten)]
    value: T,
}

/// Every way to hold a value that may be no object.
#[derive(Serialize, Deserialize, PartialEq, Debug, Clone)]
struct Holders<T>(T, Tagged<T>, Adjacent<T>, Either<T, ()>);

#[track_caller]
fn trip<T: Saved>(saved: T) {
    let (text, value) =
        (serde_json::to_vec(&saved).unwrap(), serde_json::to_value(&saved).unwrap());
    for loaded in [
        serde_json::from_slice(&text),
        serde_json::from_reader(&text[..]),
        T::deserialize(&value),
        serde_json::from_value(value),
    ] {
        assert_eq!(loaded.unwrap(), saved);
    }
}

fn holders<T: Saved>(value: &T) -> Holders<T> {
    let it = || value.clone();
    Holders(it(), Tagged::Field { value: it() }, Adjacent::Whole(it()), Either::First(it()))
}

#[track_caller]
fn saves<T: Saved>(value: T) {
    trip(holders(&value));
}

#[track_caller]
fn object_saves<T: Saved>(value: T) {
    trip((holders(&value), Tagged::Whole(value.clone()), Flat { saved_at: 7, value }));
}

const ODD: &str = r#"{"z": [0.30000000000000004, 1.0715660391465826e-75, -5, null], "a": {"\n": 18446744073709551615}}"#;

/// One macro declares them all, so one holder is enough here.
#[test]
fn every_record_loads_with_its_unknown_members() {
    macro_rules! records {
        ($($name:ident)*) => {$(
            let mut value = $name::default();
            value.extra.insert("vendor".into(), json(ODD));
            let saved = serde_json::to_value(Tagged::Whole(value.clone())).unwrap();
            assert_eq!(Tagged::deserialize(saved).ok(), Some(Tagged::Whole(value)));
        )*};
    }
    records!(
        Annotations CallToolResult ClientCapabilities CompleteArgument CompleteContext
        CompleteRequest CompleteResult Completion CreateMessageRequest CreateMessageResult
        ElicitRequest ElicitResult ElicitationComplete ElicitationRequired EmbeddedResource
        GetPromptResult Icon Implementation ListCapability ListPromptsResult
        ListResourceTemplatesResult ListResourcesResult ListRootsResult ListTasksResult
        ListToolsResult LogMessage MediaContent ModelHint ModelPreferences Progress Prompt
        PromptArgument PromptMessage ReadResourceResult Reference Resource ResourceContents
        ResourceTemplate ResourcesCapability Root SamplingMessage ServerCapabilities ServerInfo Task
        TextContent Tool ToolAnnotations ToolChoice ToolExecution ToolResultContent ToolUseContent
    );
}

#[test]
fn what_a_server_sent_loads_in_every_way() {
    object_saves(clean::<Tool>(&format!(r#"{{"name":"t","inputSchema":{ODD},"vendor":{ODD}}}"#)));
    for sloppy in [
        r#"{"name": 5}"#,
        r#"{"name": "t", "inputSchema": 5, "annotations": "none", "icons": [7]}"#,
        r#"{"name": "t", "input_schema": [], "execution": {"taskSupport": "REQUIRED"}}"#,
    ] {
        object_saves(decode::<Tool>(sloppy).0);
    }
    object_saves(decode::<LogMessage>("{}").0);
    object_saves(clean::<TaskOutcome>(r#"{"task":{"taskId":"a","status":"working","ttl":5}}"#));
    object_saves(clean::<TaskOutcome>(
        r#"{"content":[],"structuredContent":null,"resultType":"complete"}"#,
    ));
}

#[test]
fn a_block_that_made_no_sense_loads_with_its_result_or_alone() {
    let blocks = json!([
        {"type": "text", "text": "a"}, {"type": "hologram"}, {"type": "image"}, {"rows": 3}, 5, [1, 2],
        {"type": "mcp-sansio/untyped", "block": 1},
    ]);
    let result: CallToolResult = decode(&json!({"content": blocks}).to_string()).0;
    assert_eq!(serde_json::to_value(&result).unwrap()["content"], blocks);
    for block in &result.content {
        object_saves(block.clone());
        saves(MessageContent::from(block.clone()));
    }
    saves(MessageContent::from(result.content.clone()));
    object_saves(TaskOutcome::Done(result));
}

#[test]
fn enums_raw_json_and_errors_load() {
    ["endTurn", "end_turn", "refusal"].into_iter().map(StopReason::from).for_each(saves);
    trip(Tagged::Field { value: StopReason::Other("end_turn".into()) });
    ["null", "1.5", r#""\u0000""#, "[[], {}]"].into_iter().map(json).for_each(saves);
    ["{}", ODD].into_iter().map(json).for_each(object_saves);
    let error = RpcError::new(-32602, "no \"such\" tool");
    [error.clone().with_data(json(ODD)), error.clone().with_data(json("null")), error]
        .into_iter()
        .for_each(object_saves);
}

#[test]
fn digits_are_kept_wherever_the_format_keeps_them() {
    let text = r#"{"a":[123456789012345678901234567890123456789012,0.10000000000000000000001]}"#;
    let saved = serde_json::to_string(&Adjacent::Whole(json(text))).unwrap();
    let Adjacent::<Json>::Whole(direct) = serde_json::from_str(&saved).unwrap();
    assert_eq!(direct.to_string(), text);

    let saved = serde_json::to_string(&Tagged::Whole(json(text))).unwrap();
    let Tagged::<Json>::Whole(buffered) = serde_json::from_str(&saved).unwrap() else { panic!() };
    assert_eq!(buffered.to_string(), text.parse::<Value>().unwrap().to_string());
}

#[test]
fn a_private_key_of_serde_json_means_no_more_than_it_does_to_value() {
    for text in
        [r#"{"$serde_json::private::Number":"1"}"#, r#"{"$serde_json::private::Number":"1,2"}"#]
    {
        let Ok(Either::<Json, ()>::First(loaded)) = serde_json::from_str(text) else { panic!() };
        assert_eq!(
            loaded.to_string(),
            text.parse::<Value>().map_or(text.into(), |it| it.to_string())
        );
    }
}

#[test]
fn a_repair_never_chooses_an_untagged_variant() {
    #[track_caller]
    fn passes<T: Saved>(others: Value) {
        for other in others.as_array().unwrap() {
            assert_eq!(
                Either::<T, Value>::deserialize(other).unwrap(),
                Either::Second(other.clone())
            );
        }
    }
    let (tool, block) =
        (json!({"name": "t", "inputSchema": {}}), json!({"type": "text", "text": ""}));
    passes::<Tool>(
        json!([{"name": "a prompt"}, [tool], tool.to_string(), {"name": 5, "inputSchema": {}}]),
    );
    passes::<Content>(json!(["text", 5, null, [block], [block, block], tool, {"text": "a"}]));
    passes::<MessageContent>(json!(["text", ["text"], tool]));
    passes::<CallToolResult>(
        json!([{"content": "a"}, {"content": ["a"]}, {"content": block}, {"isError": true}]),
    );
    passes::<ListToolsResult>(json!([{}, [], {"tools": ["a"]}, {"prompts": []}]));
    passes::<Progress>(json!([{"level": "info", "data": 1}, {"progress": "5"}]));
    passes::<Annotations>(json!([[], "{}", null]));
    passes::<Role>(json!([5, ["user"]]));
    passes::<RpcError>(
        json!(["failed", [1, "a"], {"message": "a"}, {"code": "1", "message": "a"}]),
    );
}

#[test]
fn a_refusal_names_the_member_and_null_is_no_repair() {
    let load = |value| Tagged::<Tool>::deserialize(value);
    let error = load(json!({"$kind": "Whole", "name": "t"})).unwrap_err().to_string();
    assert!(error.contains("Tool.inputSchema is missing"), "{error}");
    let loaded = load(json!({"$kind": "Whole", "name": "t", "title": null, "inputSchema": {}}));
    assert_eq!(loaded.unwrap(), Tagged::Whole(Tool::new("t", json!({}))));
}

fn decoded_saves<T: FromResult + Saved>(value: Value) {
    try_decode::<T>(&value.to_string()).0.into_iter().for_each(object_saves);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_was_decoded_loads_as_itself(value in lookalike(), other in lookalike()) {
        decoded_saves::<TaskOutcome>(json!({"content": value, "structuredContent": other}));
        decoded_saves::<TaskOutcome>(value.clone());
        decoded_saves::<Tool>(json!({"name": "t", "inputSchema": value, "annotations": other}));
        decoded_saves::<CreateMessageRequest>(json!({"messages": [{"content": value}], "tools": other}));
        let result = try_decode::<CallToolResult>(&json!({"content": value}).to_string()).0;
        result.into_iter().flat_map(|it| it.content).for_each(object_saves);
    }
}

#[test]
fn a_server_s_line_breaks_are_not_saved() {
    let text = "{\"content\":[],\"structuredContent\":{\"a\":\r\n{}\n},\"other\":[\n]}";
    let result: mcp_sansio::model::CallToolResult = serde_json::from_str(text).unwrap();
    let saved = serde_json::to_string(&result).unwrap();
    assert!(!saved.contains(['\n', '\r']), "{saved}");
    assert_eq!(result, serde_json::from_str(&saved).unwrap());
}
