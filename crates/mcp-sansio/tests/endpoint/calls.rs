//! A request is answered or cancelled exactly once, in every revision and on every transport.

use crate::world::*;

#[test]
fn every_revision_is_served_side_by_side() {
    let mut w = World::new(config());
    for (version, over) in REVISIONS.into_iter().flat_map(|it| [(it, Over::Pipe), (it, Over::Http)])
    {
        let client = w.connect(version, over);
        let channel = w.send(&client, "tools/call", json!({"name": "work", "arguments": {"a": 1}}));
        let request = w.request();
        assert_eq!((request.version().as_str(), request.name()), (version, Some("work")));
        assert_eq!(value(request.arguments()), json!({"a": 1}));
        w.respond(request.ticket(), text("first"));
        w.respond(request.ticket(), text("second"));
        let mut result = json!({"content": [{"type": "text", "text": "first"}]});
        if version == NEW {
            result["resultType"] = "complete".into();
            result["_meta"] =
                json!({"io.modelcontextprotocol/serverInfo": {"name": "test", "version": "1"}});
        }
        assert_eq!(w.one(channel)["result"], result);
        if over == Over::Http {
            assert_eq!(w.wire(channel).header("content-type"), Some("application/json"));
        }
    }
    w.assert_nothing_is_left();
}

#[test]
fn a_revision_is_agreed_or_the_known_ones_are_named() {
    let mut w = World::new(config().versions(Version::V2025_06_18..=Version::V2026_07_28));
    let channel = w.initialize(&Client::new("2024-11-05"));
    assert_eq!(w.one(channel)["result"]["protocolVersion"], OLD);
    let (client, known) = (Client::new(NEW), json!([NEW, OLD, "2025-06-18"]));
    assert_eq!(w.rpc(&client, "server/discover", json!({}))["result"]["supportedVersions"], known);

    let mut future = client.request(1, "tools/list", json!({}));
    future["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    let channel = w.post(&client.with("mcp-protocol-version", "2099-01-01"), &future);
    let response = w.one(channel);
    assert_eq!((w.status(channel), code(&response)), (400, -32022));
    assert_eq!(response["error"]["data"], json!({"supported": known, "requested": "2099-01-01"}));
}

#[test]
fn an_error_has_the_status_of_its_era() {
    let mut w = World::new(config());
    for (version, method, params, expected) in [
        (OLD, "no/such", json!({}), (200, -32601)),
        (OLD, "server/discover", json!({}), (200, -32601)),
        (OLD, "resources/read", json!({"uri": "a:b"}), (200, -32002)),
        (OLD, "tools/call", json!({}), (200, -32602)),
        (NEW, "no/such", json!({}), (404, -32601)),
        (NEW, "ping", json!({}), (404, -32601)),
        (NEW, "resources/read", json!({"uri": "a:b"}), (200, -32602)),
        (NEW, "tools/call", json!({"name": "other"}), (200, -32602)),
    ] {
        let client = w.connect(version, Over::Http);
        let channel = w.send(&client, method, params);
        assert_eq!((w.status(channel), code(&w.one(channel))), expected, "{version} {method}");
    }
    let channel =
        w.send(&Client::new(OLD).with("mcp-protocol-version", NEW), "tools/list", json!({}));
    assert_eq!((w.status(channel), code(&w.one(channel))), (400, -32602));
}

#[test]
fn ids_come_back_as_they_were_and_are_told_apart() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let client = w.connect(version, over);
        let ids = [json!(7), json!("7"), json!(-1), json!("é \"\n")];
        let calls = ids.map(|id| (w.call(&client, id.clone()), id));
        for ((channel, ticket), id) in calls.into_iter().rev() {
            w.respond(ticket, text("done"));
            assert_eq!(w.one(channel)["id"], id);
        }
    }
}

#[test]
fn an_id_in_use_is_refused_only_on_a_pipe() {
    let mut w = World::new(config());
    let (piped, session) = (w.connect(OLD, Over::Pipe), w.connect(OLD, Over::Http));
    let (pipe, _) = w.call(&piped, 1);
    w.post(&piped, &piped.request(1, "tools/call", json!({"name": "work"})));
    assert_eq!(code(&w.one(pipe)), -32600);

    let (first, second) = (w.call(&session, 1), w.call(&session, 1));
    w.notify(&session, "notifications/cancelled", json!({"requestId": 1}));
    assert_eq!(w.cancelled, []);
    w.hang_up(second.0);
    assert_eq!(w.cancelled, [second.1]);
    w.respond(first.1, text("first"));
    assert_eq!(text_of(&w.one(first.0)), "first");
}

#[test]
fn a_cancellation_stops_only_its_own_call() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let (quitter, stayer) = (w.connect(version, over), w.connect(version, over));
        let (doomed, kept) = (w.call(&quitter, 1), w.call(&stayer, 1));
        match (version, over) {
            (NEW, Over::Http) => w.hang_up(doomed.0),
            _ => _ = w.notify(&quitter, "notifications/cancelled", json!({"requestId": 1})),
        }
        assert_eq!(w.cancelled, [doomed.1]);
        w.respond(doomed.1, text("late"));
        w.respond(kept.1, text("kept"));
        assert!(w.read(doomed.0).is_empty());
        assert_eq!(w.wire(doomed.0).is_over(), over == Over::Http);
        assert_eq!(text_of(&w.one(kept.0)), "kept");
        w.assert_nothing_is_left();
    }
}

#[test]
fn garbage_gets_an_error_and_costs_no_other_call() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let client = w.connect(version, over);
        let (channel, ticket) = w.call(&client, 1);
        for (junk, expected) in [
            ("not json", -32700),
            (r#"{"jsonrpc":"2.0","id":"#, -32700),
            ("[]", -32600),
            ("null", -32600),
            (r#"{"jsonrpc":"2.0","id":2,"method":7}"#, -32600),
            (
                r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"a","name":"work"}}"#,
                -32602,
            ),
        ] {
            let refused = w.post_text(&client, &Value::Null, junk.into());
            assert_eq!(code(&w.one(refused)), expected, "{junk}");
        }
        w.respond(ticket, text("done"));
        assert_eq!(text_of(&w.one(channel)), "done");
    }
}

#[test]
fn line_breaks_in_a_handlers_json_stay_out_of_the_framing() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Pipe);
    let params = "{\"name\":\"work\",\"arguments\":{\"a\":\r\n[1,\n2]}}";
    let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    let other = w.connect(OLD, Over::Http);
    w.post_text(&other, &Value::Null, body);
    let broken = w.request().arguments().clone();
    let error = mcp_sansio::RpcError::new(1, "no").with_data(broken.clone());
    let response = w.handled(&client, "tools/call", json!({"name": "work"}), Outcome::Error(error));
    assert_eq!(response["error"]["data"], json!({"a": [1, 2]}));
    let response =
        w.handled(&client, "tools/call", json!({"name": "work"}), Outcome::Result(broken));
    assert_eq!(response["result"]["a"], json!([1, 2]));
}
