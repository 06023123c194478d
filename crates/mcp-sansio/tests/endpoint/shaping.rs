//! One outcome, in the words of each revision.

use crate::world::*;

fn result(version: &'static str, outcome: Outcome) -> Value {
    let mut w = World::new(config());
    let client = w.connect(version, Over::Pipe);
    w.handled(&client, "tools/call", json!({"name": "work"}), outcome)
}

#[test]
fn a_revision_gets_only_the_blocks_that_it_has() {
    let content = json!({"content": [
        {"type": "audio", "data": "AA==", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "a:b", "name": "b"},
    ]});
    let kinds = REVISIONS.map(|version| {
        let response = result(version, Outcome::result(&content));
        [0, 1].map(|at| response["result"]["content"][at]["type"].clone())
    });
    let both = ["audio", "resource_link"];
    assert_eq!(kinds, [["resource", "text"], ["audio", "text"], both, both, both]);
}

#[test]
fn only_2026_has_structured_content_that_is_no_object() {
    let list = || Outcome::result(&json!({"structuredContent": [1]}));
    assert_eq!(
        result(OLD, list())["result"],
        json!({"content": [{"type": "text", "text": "[1]"}]})
    );
    assert_eq!(result(NEW, list())["result"]["structuredContent"], json!([1]));

    let mut w = World::new(config());
    w.add_tool(json!({
        "name": "work", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"},
        "execution": {"taskSupport": "optional"},
    }));
    for version in [OLD, NEW] {
        let client = w.connect(version, Over::Pipe);
        let tool = &w.rpc(&client, "tools/list", json!({}))["result"]["tools"][0];
        assert_eq!(
            ["execution", "outputSchema"].map(|it| tool.get(it).is_some()),
            [version == OLD, version == NEW]
        );
    }
}

#[test]
fn a_tools_failure_is_for_its_model_and_a_crash_is_an_error() {
    for version in [OLD, NEW] {
        for outcome in [Outcome::Failed("why".into()), Outcome::InvalidArguments("why".into())] {
            let response = result(version, outcome);
            assert_eq!((text_of(&response), &response["result"]["isError"]), ("why", &json!(true)));
        }
        let errors = [Outcome::Crashed, Outcome::result(&7), Outcome::NotFound];
        assert_eq!(errors.map(|it| code(&result(version, it))), [-32603, -32603, -32602]);
    }
}

#[test]
fn completions_are_declared_once_there_are_any_and_cut_at_100() {
    let (mut w, client) = (World::new(config()), Client::new(NEW));
    let declared = |w: &mut World| {
        w.rpc(&client, "server/discover", json!({}))["result"]["capabilities"]["completions"].take()
    };
    assert_eq!(declared(&mut w), Value::Null);
    w.endpoint.add_method("completion/complete").unwrap();
    assert_eq!(declared(&mut w), json!({}));
    let many = Outcome::result(&json!({"completion": {"values": vec!["a"; 150]}}));
    let response = w.handled(&client, "completion/complete", json!({}), many);
    assert_eq!(
        response["result"]["completion"],
        json!({"values": vec!["a"; 100], "total": 150, "hasMore": true})
    );
}
