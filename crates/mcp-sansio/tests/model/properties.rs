//! Properties of the reader, with `serde_json` as the oracle.

use mcp_sansio::model::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{clean, try_decode};

/// Any JSON, made of the keys and strings that the types look for.
pub(crate) fn lookalike() -> impl Strategy<Value = Value> {
    const WORDS: &[&str] = &[
        "content",
        "type",
        "text",
        "image",
        "data",
        "resource",
        "uri",
        "tool_result",
        "toolUseId",
        "tools",
        "name",
        "inputSchema",
        "annotations",
        "priority",
        "isError",
        "_meta",
        "messages",
        "role",
        "ttlMs",
        "true",
        "0",
        "",
    ];
    let word = || prop::sample::select(WORDS);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1..3).prop_map(Value::from),
        word().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 48, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((word(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

/// What a proxy passes on is read by the next one as the same message.
fn settles<T: FromResult + Serialize>(value: Value) -> Result<(), TestCaseError> {
    if let Ok(first) = try_decode::<T>(&value.to_string()).0 {
        let once = serde_json::to_value(first).unwrap();
        let second = try_decode::<T>(&once.to_string()).0.unwrap();
        prop_assert_eq!(serde_json::to_value(second).unwrap(), once);
    }
    Ok(())
}

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn text_survives_any_escaping(text in prop::collection::vec(any::<char>(), 0..40)) {
        let text = String::from_iter(text);
        let all_escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
        for quoted in [json!(text).to_string(), format!("\"{all_escaped}\"")] {
            // The usual spelling of a block has a shortcut, which the other two miss.
            for block in [
                format!(r#"{{"type":"text","text":{quoted}}}"#),
                format!(r#"{{"type":"text","text":{quoted},"_meta":{{}}}}"#),
                format!(r#"{{"text":{quoted},"type":"text"}}"#),
            ] {
                let result: CallToolResult = clean(&format!(r#"{{"content":[{block}]}}"#));
                prop_assert_eq!(result.content, [Content::text(&text)]);
            }
        }
    }

    #[test]
    fn repairs_settle(value in lookalike()) {
        settles::<CallToolResult>(json!({"content": value}))?;
        settles::<ListToolsResult>(json!({"tools": value}))?;
        settles::<CreateMessageRequest>(json!({"messages": value}))?;
    }

    #[test]
    fn no_block_is_lost(blocks in prop::collection::vec(lookalike(), 0..5)) {
        let result: CallToolResult = try_decode(&json!({"content": blocks}).to_string()).0.unwrap();
        prop_assert_eq!(result.content.len(), blocks.iter().filter(|it| !it.is_null()).count());
    }
}
