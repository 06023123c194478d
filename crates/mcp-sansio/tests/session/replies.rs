//! Replies in every spelling, and replies that are none.

use crate::world::*;

const DONE: &str = r#"{"content":[{"type":"text","text":"done"}]}"#;

/// Fills in `ID` and `DONE`.
fn spell(template: &str, sent: &Sent) -> String {
    template.replace("ID", &sent.id().to_string()).replace("DONE", DONE)
}

#[test]
fn a_reply_that_can_mean_only_one_thing_is_accepted() {
    let spellings = [
        r#"{"result":DONE,"jsonrpc":"2.0","id":ID}"#,
        r#"{"jsonrpc":"2.0","id":"ID","result":DONE}"#,
        r#"{"jsonrpc":"2.0","id":ID.0,"result":DONE}"#,
        r#"{"jsonrpc":"2.0","id":[ID],"result":DONE}"#,
        r#"{"jsonrpc":2.0,"id":ID,"result":DONE,"error":null,"method":null,"extra":1}"#,
        r#"{"jsonrpc":"2.0","id":ID,"method":"tools\/call","result":DONE,"error":{}}"#,
        r#"{"id":ID,"result":DONE}"#,
        r#"[{"jsonrpc":"2.0","method":"notifications/message"},{"jsonrpc":"2.0","id":ID,"result":DONE}]"#,
        r#"{"jsonrpc":"2.0","method":"notifications/message"}{"jsonrpc":"2.0","id":ID,"result":DONE}"#,
        r#""{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"done\"}]}}""#,
        "\u{feff} {\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":DONE}\r",
        "{\n  \"jsonrpc\": \"2.0\",\n  \"id\": ID,\n  \"result\": DONE\n}",
    ];
    for spelling in spellings {
        for config in [Config::stdio(), http()] {
            let mut world = World::legacy(config);
            let (call, sent) = world.call_out();
            world.head(&sent, 200, &[JSON]);
            world.write(&sent, spell(spelling, &sent) + "\n");
            assert_eq!(world.ok(call), done(), "{spelling}");
        }
    }
}

#[test]
fn an_empty_result_is_an_empty_object_and_the_repair_is_reported() {
    for member in [r#","result":null"#, r#","result":[]"#, r#","result":"""#, ""] {
        let mut world = World::legacy(Config::stdio());
        let (call, sent) = world.call_out();
        world.write(&sent, spell(&format!("{{\"jsonrpc\":\"2.0\",\"id\":ID{member}}}\n"), &sent));
        assert_eq!(world.ok(call), json!({}));
        assert!(world.noted("empty result"));
    }
}

#[test]
fn an_error_is_read_however_it_is_typed() {
    for (written, code) in [
        (json!({"code": "-32000", "message": "locked"}), -32000),
        (json!("locked"), 0),
        (json!({"detail": "locked"}), 0),
    ] {
        let mut world = World::legacy(Config::stdio());
        let (call, sent) = world.call_out();
        world.say(
            &sent,
            json!({"jsonrpc": "2.0", "id": sent.id(), "result": null, "error": written}),
        );
        assert_eq!(
            world.failed(call, ErrorKind::Rpc, Answered, "locked").rpc().unwrap().code(),
            code
        );
    }
}

#[test]
fn a_method_that_the_server_lacks_says_so() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::list_prompts());
    let sent = world.expect("prompts/list");
    world.say(&sent, error(sent.id(), -32601, "Method not found"));
    world.failed(call, ErrorKind::Unsupported, Answered, "does not support this prompts/list");
}

#[test]
fn a_body_is_read_by_what_it_holds_and_not_by_its_label() {
    let (json, events) = (
        r#"{"jsonrpc":"2.0","id":ID,"result":DONE}"#,
        "data: {\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":DONE}\n\n",
    );
    for label in
        ["application/json; charset=utf-8", "Text/Event-Stream;charset=UTF-8", "text/plain", ""]
    {
        for body in [json, events] {
            let mut world = World::modern(http());
            let (call, post) = world.call_out();
            world.head(&post, 200, &[("content-type", label)]);
            world.write(&post, spell(body, &post));
            assert_eq!(
                world.ok(call),
                done(),
                "it completes on the response, not on the body's end"
            );
        }
    }
}

#[test]
fn a_whole_message_is_taken_from_an_event_that_was_never_closed() {
    for ending in ["", "\n", "\r\n"] {
        let mut world = World::modern(http());
        let (call, post) = world.call_out();
        world.head(&post, 200, &[SSE]);
        world.write(
            &post,
            format!("data: {}\ndata: {}{ending}", post.progress(), result(post.id(), done())),
        );
        assert_eq!((world.ok(call), world.notifications().len()), (done(), 1));
    }
}

#[test]
fn messages_that_run_on_in_one_line_all_arrive_wherever_the_stream_is_cut() {
    for (gap, ending) in [("", "\n"), ("", "\n\n"), (" ", " \r\n\r\n"), ("", "\nid: 1\n\n")] {
        for cut in 0.. {
            let mut world = World::modern(http());
            let (call, post) = world.call_out();
            let (note, reply) = (post.progress(), result(post.id(), done()));
            let stream = format!("data: {note}{gap}{note}{ending}data: {reply}\n\n");
            let Some((first, second)) = stream.split_at_checked(cut) else { break };
            world.head(&post, 200, &[SSE]);
            world.write(&post, first);
            world.write(&post, second);
            assert_eq!((world.ok(call), world.notifications().len()), (done(), 2), "{first}");
        }
    }
}

#[test]
fn an_error_in_the_reply_to_a_post_belongs_to_that_post_whatever_its_id() {
    for streamed in [false, true] {
        let mut world = World::legacy(http());
        let (bystander, beside) = world.call_out();
        for id in [Value::Null, "server-error".into(), 987.into(), beside.id()] {
            let call = world.call();
            if world.sent[0].what() == "ping" {
                world.serve("ping", json!({}));
            }
            let post = world.expect("tools/call");
            if streamed {
                world.head(&post, 200, &[SSE]);
                world.say(&post, error(id, -32603, "it broke"));
                assert!(world.await_end(call) <= secs(1));
            } else {
                world.reply(&post, error(id, -32603, "it broke"));
            }
            world.failed(call, ErrorKind::Rpc, MayHaveRun, "it broke");
        }
        assert!(world.is_pending(bystander));
    }
}

#[test]
fn a_response_counts_on_any_channel() {
    let (mut world, get) = World::listening(http());
    world.open_stream(&get);
    let (call, post) = world.call_out();
    world.respond(&post, 202, &[], "");
    world.wait(ms(300));
    world.say(&get, result(post.id(), done()));
    assert_eq!(world.ok(call), done());

    let (call, post) = world.call_out();
    world.respond(&post, 202, &[], "");
    assert!(world.await_end(call) <= secs(1));
    world.failed(call, ErrorKind::InvalidReply, MayHaveRun, "HTTP 202");
}

#[test]
fn a_reply_with_no_response_fails_its_call_and_names_the_cause() {
    let page = "<html><head><title>Sign in</title></head><body>…</body></html>";
    let cases = [
        (200, page, ErrorKind::InvalidReply, MayHaveRun, ": Sign in"),
        (200, "", ErrorKind::InvalidReply, MayHaveRun, "HTTP 200"),
        (200, r#"{"status":"queued"}"#, ErrorKind::InvalidReply, MayHaveRun, "queued"),
        (
            200,
            r#"{"jsonrpc":"2.0","id":987,"result":{}}"#,
            ErrorKind::InvalidReply,
            MayHaveRun,
            "HTTP 200",
        ),
        (
            200,
            r#"{"jsonrpc":"2.0","id":ID,"result":{"con"#,
            ErrorKind::InvalidReply,
            MayHaveRun,
            "cut short",
        ),
        (401, "", ErrorKind::Unauthorized, NotRun, "HTTP 401"),
        (403, "no\r\n\x1b[2Jway", ErrorKind::Unauthorized, MayHaveRun, "no [2Jway"),
        (422, r#"{"detail":"bad field"}"#, ErrorKind::Http, MayHaveRun, "bad field"),
        (
            500,
            r#"{"jsonrpc":"2.0","id":ID,"error":{"code":1,"message":"locked"}}"#,
            ErrorKind::Rpc,
            Answered,
            "HTTP 500: locked",
        ),
        (502, page, ErrorKind::Http, MayHaveRun, "HTTP 502: Sign in"),
    ];
    for (status, body, kind, delivery, says) in cases {
        let mut world = World::modern(http());
        let (call, post) = world.call_out();
        world.respond(&post, status, &[], spell(body, &post));
        world.failed(call, kind, delivery, says);
        assert!(world.open.is_empty());
        world.expect_nothing();
    }
}

#[test]
fn a_failure_whose_body_never_ends_is_not_waited_for() {
    for (status, kind) in
        [(500, ErrorKind::Http), (200, ErrorKind::InvalidReply), (202, ErrorKind::InvalidReply)]
    {
        let mut world = World::modern(http());
        let (call, post) = world.call_out();
        world.head(&post, status, &[]);
        world.write(&post, "<p>Something went");
        assert!(world.await_end(call) <= secs(1));
        world.failed(call, kind, MayHaveRun, "<p>Something…");
    }
}

#[test]
fn a_message_that_cannot_be_decoded_ends_its_own_call() {
    let broken: [(&[u8], &str); 11] = [
        (
            b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"text\":\"\\ud83d\\ude42 \\ud83d\"}}\n",
            "surrogate",
        ),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"text\":\"\\x41\"}}\n", "not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"text\":\"a\tb\"}}\n", "not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"a\":[NaN]}}\n", "not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"a\":[1 2]}}\n", "not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"a\":[1,]}}\n", "not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"resu\n", "not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"result\":{\"text\":\"a\"b\"},\"id\":4}\n", "not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"text\":\"\xff\"}}\n", "UTF-8"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":4,\"result\":{\"text\":\"cut\n", "not valid JSON"),
        (b"{\"result\":{\"text\":\"a\"b\"},\"jsonrpc\":\"2.0\",\"id\":4}\n", "not valid JSON"),
    ];
    for (line, says) in broken {
        let mut world = World::legacy(Config::stdio());
        let (call, sent) = world.call_out();
        let (bystander, _) = world.call_out();
        assert_eq!(sent.id(), 4);
        world.write(&sent, line);
        world.failed(call, ErrorKind::InvalidReply, MayHaveRun, says);
        assert!(world.is_pending(bystander));
    }
}

#[test]
fn late_repeated_and_stray_messages_are_ignored_and_reported() {
    let mut world = World::legacy(Config::stdio());
    let first = world.works();
    let (call, sent) = world.call_out();
    for stray in [
        result(first.id(), json!({})),
        result(999, json!({})),
        error(Value::Null, -32700, "Parse error"),
    ] {
        world.say(&sent, stray);
    }
    assert!(world.is_pending(call) && world.noted("stray result") && world.noted("Parse error"));
    world.answer(&sent, done());
    assert_eq!(world.ok(call), done());
}

#[test]
fn logs_on_stdout_are_skipped_even_when_they_look_like_responses() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    let logs = [
        "Ledger 1.0 ready",
        "[info] working",
        "{",
        "42",
        r#"{"level":"error","id":ID,"error":"disk"}"#,
        r#"{"level":"info","method":"GET","id":ID}"#,
        r#"{"jsonrpc":"2.0","id":ID,"level":"debug"}"#,
        r#"debug: would send {"jsonrpc":"2.0","id":ID,"result":{}}"#,
    ];
    for log in logs {
        world.write(&sent, spell(log, &sent) + "\n");
        assert!(world.is_pending(call), "{log}");
    }
    world.answer(&sent, done());
    assert_eq!(world.ok(call), done());
    assert!(logs.iter().all(|log| world.noted(&spell(log, &sent))));
    world.expect_nothing();
}

#[test]
fn a_response_behind_a_print_with_no_newline_is_taken_if_no_other_comes() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    world.write(&sent, format!("working...{}\n", request("p", "ping", json!({}))));
    world.expect("response");
    world.write(&sent, format!("got {{\"a\": 1}} {}\n", result(sent.id(), done())));
    assert_eq!(world.await_end(call), secs(2));
    assert_eq!(world.ok(call), done());
}

#[test]
fn a_ping_is_answered_under_its_own_id_even_if_a_call_has_the_same() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    for id in [sent.id(), "a\"b".into()] {
        world.say(&sent, request(id.clone(), "ping", Value::Null));
        assert_eq!(world.expect("response").body, result(id, json!({})));
    }
    assert!(world.is_pending(call));
}

#[test]
fn an_unknown_result_type_is_invalid() {
    let mut world = World::modern(Config::stdio());
    let call = world.call();
    world.serve("tools/call", json!({"resultType": "later"}));
    world.failed(call, ErrorKind::InvalidReply, Answered, "later");
}

#[test]
fn parameters_are_sent_as_one_line_with_their_meta_merged() {
    let mut world = World::modern(Config::stdio());
    let raw: Json = serde_json::from_str(
        "{\n \"a\": 1,\r\n \"_meta\": {\"k\": 1, \"progressToken\": \"mine\"}\n}",
    )
    .unwrap();
    world.start(Request::new("x/y", raw).meta("traceparent", "00-1"));
    let sent = world.expect("x/y");
    let meta = &sent.body["params"]["_meta"];
    assert_eq!(
        (&sent.body["params"]["a"], &meta["k"], &meta["traceparent"]),
        (&json!(1), &json!(1), &json!("00-1"))
    );
    assert_eq!(
        (sent.text.matches("_meta").count(), sent.text.matches("progressToken").count()),
        (1, 1)
    );

    let call = world.start(Request::new("x/y", [1, 2]));
    world.failed(call, ErrorKind::InvalidInput, NotRun, "JSON object");
}

#[test]
fn an_error_that_names_no_call_on_a_pipe_is_the_last_resort_of_the_only_one() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    world.say(&sent, error(Value::Null, -32601, "no such notification"));
    world.wait(secs(10));
    assert!(world.is_pending(call), "that one was for notifications/initialized");
    world.say(&sent, error(987, -32010, "Session is no longer available"));
    assert_eq!(world.await_end(call), secs(2));
    world.failed(call, ErrorKind::Rpc, MayHaveRun, "no longer available");
    world.call();
    world.expect("ping");
}

#[test]
fn a_refusals_code_is_no_refusal_without_its_400() {
    for (code, status) in [(-32020, 200), (-32020, 500), (-32022, 200)] {
        let mut world = World::modern(http());
        let (call, post) = world.call_out();
        world.head(&post, status, &[SSE]);

        world.say(&post, error(post.id(), code, "passed on from downstream"));
        world.end(&post);
        let kind = if code == -32020 { ErrorKind::Rpc } else { ErrorKind::Unsupported };
        world.failed(call, kind, Answered, "downstream");
        world.expect_nothing();
    }
}

#[test]
fn an_error_wrapped_in_a_result_is_an_error() {
    let fell = json!({"code": -32603, "message": "The shelf fell"});
    for (method, value, is_error) in [
        ("tools/call", error(1, -32603, "The shelf fell"), true),
        ("tools/call", json!({"error": "The shelf fell", "content": []}), true),
        ("resources/read", json!({"error": fell}), true),
        ("vendor/status", error(1, -32603, "The shelf fell"), true),
        ("vendor/status", json!({"error": fell}), false),
        ("tools/call", json!({"error": fell, "content": done()["content"]}), false),
        ("tasks/get", json!({"error": fell}), true),
        ("tools/call", json!({"error": 0, "content": []}), false),
        ("tools/call", json!({"error": null, "content": []}), false),
    ] {
        let mut world = World::legacy(Config::stdio());
        let call = world.start(Request::new(method, ()));
        world.serve(method, value.clone());
        match is_error {
            true => _ = world.failed(call, ErrorKind::Rpc, Answered, "The shelf fell"),
            false => assert_eq!(world.ok(call), value),
        }
    }
}

#[test]
fn a_kind_of_result_counts_only_if_the_host_has_named_it() {
    let config = Config::stdio().extension("com.example/riddles", json!({})).result_type("riddle");
    let mut world = World::modern(config);
    for kind in [json!("pending"), json!(7)] {
        let call = world.call();
        world.serve("tools/call", json!({"resultType": kind, "content": []}));
        world.failed(call, ErrorKind::InvalidReply, Answered, "unknown resultType");
    }
    let call = world.call();
    world.serve("tools/call", json!({"resultType": "riddle"}));
    assert_eq!(world.ok(call), json!({"resultType": "riddle"}));
}
