//! Bytes that can't be used as they are: the call works, or soon says what came.

use crate::world::*;

fn stdout(world: &mut World, text: impl AsRef<[u8]>) {
    world.input(Input::data(world.pipe, text.as_ref().to_vec()));
}

fn stderr(world: &mut World, text: &str) {
    world.input(Input::stderr(world.pipe, text.to_owned()));
}

#[test]
fn a_message_is_taken_in_any_framing_and_however_it_is_cut() {
    let framings: [fn(&Value) -> String; 10] = [
        |it| it.to_string(),
        |it| format!("{it}\0"),
        |it| format!("{it}\r"),
        |it| format!("\x1e{it}\n"),
        |it| format!("\x1b[0;32m{it}\x1b[0m\n"),
        |it| format!("[{it}]"),
        |it| format!("{it:#}"),
        |it| format!("Content-Length: 99\r\n\r\n{it}"),
        |it| {
            it.to_string().replace("\"id\"", r#""\u0069d""#).replace("\"result", r#""r\u0065sult"#)
                + "\n"
        },
        |it| it.to_string().replace("\"id\"", "\"ID\"").replace("\"result", "\"Result") + "\n",
    ];
    for (frame, size) in framings.iter().flat_map(|frame| [1, 7, 999].map(|size| (frame, size))) {
        let mut world = World::legacy(Config::stdio());
        for _ in 0..2 {
            let (call, sent) = world.call_out();
            let text = frame(&result(sent.id(), done()));
            text.as_bytes().chunks(size).for_each(|chunk| stdout(&mut world, chunk));
            assert_eq!(world.ok(call), done(), "{text:?}");
        }
    }
}

#[test]
fn a_missing_newline_is_noted_and_a_late_one_is_not() {
    for (between, is_noted) in [("", true), ("\n", false), ("\r\n", false)] {
        let mut world = World::legacy(Config::stdio());
        for _ in 0..2 {
            let (_, sent) = world.call_out();
            stdout(&mut world, result(sent.id(), done()).to_string());
            stdout(&mut world, between);
        }
        assert_eq!(world.noted("newline"), is_noted);
    }
}

/// What a server gives in place of the response to request 4, and what the error has to say.
fn lookalikes() -> Vec<(Vec<u8>, &'static str)> {
    let good = result(4, done()).to_string();
    vec![
        (b"{'jsonrpc': '2.0', 'id': 4, 'result': {'ok': True}}".into(), "'ok': True"),
        (br#"{"jsonrpc"=>"2.0", "id"=>4, "result"=>{}}"#.into(), "not a JSON-RPC message"),
        (br#"{"jsonrpc":"2.0","id":4,"data":{"x":1}}"#.into(), r#""data":{"x":1}"#),
        (done().to_string().into(), r#"{"content":"#),
        (result(4000, done()).to_string().into(), "has the id 4000"),
        (result("abc", done()).to_string().into(), r#"has the id "abc""#),
        (result(Value::Null, done()).to_string().into(), "has no id"),
        (good.bytes().flat_map(|byte| [byte, 0]).collect(), "UTF-16"),
    ]
}

#[test]
fn what_only_looks_like_the_response_is_soon_named_unless_the_response_follows() {
    for config in [Config::stdio(), http()] {
        for (bytes, says) in lookalikes() {
            let begin = || {
                let mut world = World::legacy(config.clone());
                let (call, sent) = world.call_out();
                assert_eq!(sent.id(), 4);
                if sent.http.is_some() {
                    world.head(&sent, 200, &[SSE]);
                    world.write(&sent, "data: ");
                }
                world.write(&sent, [&bytes[..], b"\n\n"].concat());
                (world, call, sent)
            };
            let (mut world, call, _) = begin();
            let wait = if says.starts_with(r#"{"content"#) { secs(15) } else { secs(4) };
            assert_eq!(world.await_end(call), wait, "{says}");
            world.failed(call, ErrorKind::InvalidReply, MayHaveRun, says);

            let (mut world, call, sent) = begin();
            world.wait(secs(3));
            world.say(&sent, sent.progress());
            world.wait(secs(50));
            world.say(&sent, result(4, done()));
            world.ok(call);
        }
    }
}

#[test]
fn logs_and_repeats_do_not_fail_a_slow_call() {
    let logs = [
        "Traceback (most recent call last):".into(),
        "Go on? [y/N]".into(),
        r#"{"level":"info","id":5,"result":"ok"}"#.into(),
        "got {'jsonrpc': '2.0', 'id': 5, 'method': 'tools/call'}".into(),
        "sent {'jsonrpc': '2.0', 'id': 4, 'result': {}}".into(),
        result(4, done()).to_string(),
        result(Value::Null, json!({})).to_string(),
        request(5, "tools/call", json!({})).to_string(),
    ];
    for log in logs {
        let mut world = World::legacy(Config::stdio());
        world.works();
        let (call, sent) = world.call_out();
        stdout(&mut world, format!("{log}\nstill working"));
        stderr(&mut world, &format!("{}\nPassword: ", result(5, done())));
        world.wait(secs(59));
        world.expect_nothing();
        stdout(&mut world, "\n");
        world.answer(&sent, done());
        assert_eq!(world.ok(call), done(), "{log}");
    }
}

#[test]
fn a_message_that_stops_halfway_is_named_and_one_that_trickles_is_not() {
    for (pause, works) in [(ms(13_900), true), (secs(14), false)] {
        let mut world = World::legacy(Config::stdio());
        let (call, sent) = world.call_out();
        for piece in result(sent.id(), done()).to_string().as_bytes().chunks(30) {
            stdout(&mut world, piece);
            world.wait(pause);
        }
        match works {
            true => drop(world.ok(call)),
            false => drop(world.failed(call, ErrorKind::InvalidReply, MayHaveRun, "stops before")),
        }
    }
}

#[test]
fn only_events_of_the_types_for_messages_are_read() {
    for (name, is_read) in [("message", true), ("error", true), ("", true), ("audit", false)] {
        let mut world = World::legacy(http());
        let (call, sent) = world.call_out();
        world.head(&sent, 200, &[SSE]);
        world.write(&sent, format!("event: {name}\ndata: {}\n\n", result(sent.id(), done())));
        assert_eq!(world.is_pending(call), !is_read);
        if !is_read {
            world.await_end(call);
            world.failed(call, ErrorKind::InvalidReply, MayHaveRun, "of the type audit");
        }
    }
}

#[test]
fn a_response_outside_the_data_of_an_event_is_named() {
    let mut world = World::legacy(http());
    let (call, sent) = world.call_out();
    world.head(&sent, 200, &[SSE]);
    world.write(&sent, format!("event: message\n{}\n\n", result(sent.id(), done())));
    assert_eq!(world.await_end(call), secs(4));
    world.failed(call, ErrorKind::InvalidReply, MayHaveRun, "not in the data of an event");
}

#[test]
fn what_comes_in_one_exchange_fails_no_other_call() {
    for text in [r#"data: {"jsonrpc":"2.0","id":$,"error":{"code":1}}"#, r#"{"id":$,"result":{}}"#]
    {
        let mut world = World::modern(http());
        let ((spared, first), (_, second)) = (world.call_out(), world.call_out());
        world.head(&second, 200, &[SSE]);
        world.write(&second, text.replace('$', &first.id().to_string()) + "\n\n");
        world.wait(secs(30));
        world.answer(&first, done());
        world.ok(spared);
    }
}

#[test]
fn a_program_that_will_never_shake_hands_is_found_out() {
    type Reaction = fn(&mut World, &Sent);
    let cases: [(Reaction, &str); 6] = [
        (|world, _| stdout(world, "Ok to proceed? (y) "), "answer it: Ok to proceed? (y)"),
        (|world, _| stderr(world, "Enter your key: "), "answer it: Enter your key:"),
        (|world, sent| stdout(world, &sent.text), "only echoes"),
        (|world, _| stdout(world, "unknown command\n"), "each request with no message"),
        (|world, _| stdout(world, result(0, initialized("2025-11-25")).to_string()), "the id 0"),
        (|world, sent| stderr(world, &result(sent.id(), json!({})).to_string()), "to stderr"),
    ];
    for (react, says) in cases {
        let mut world = World::new(Config::stdio());
        let connect = world.connect();
        for what in ["server/discover", "initialize"] {
            let (sent, _) = world.await_sent(what);
            react(&mut world, &sent);
        }
        world.await_end(connect);
        assert!(world.now - Instant::ZERO <= secs(6), "{says}");
        let error = world.failed(connect, ErrorKind::InvalidReply, NotRun, says);
        assert!(error.message().starts_with("initialize failed: "), "{error}");
    }
}

#[test]
fn a_slow_start_outlasts_its_own_output() {
    let lines =
        ["Resolving… ", "Need to install:\n", "Cached? no\n", "Fetching:", " 50%\r", "ok\n"];
    for pause in [1, 3] {
        let mut world = World::new(Config::stdio());
        let connect = world.connect();
        for line in lines {
            stdout(&mut world, line);
            stderr(&mut world, line);
            world.wait(if line.ends_with(':') { secs(1) } else { secs(pause) });
        }
        world.wait(secs(10));
        world.refuse_probe();
        world.initialize("");
        world.ok(connect);
    }
}

#[test]
fn a_result_is_taken_out_of_any_wrapping() {
    let tools = json!({"tools": [{"name": "a", "inputSchema": {}}]});
    for (request, meant, key) in [
        (Request::list_tools().raw(), tools, "tools"),
        (Request::call_tool("a", ()).raw(), done(), "content"),
    ] {
        let wrapped = [
            meant[key].clone(),
            json!([meant]),
            json!(meant.to_string()),
            result(1, meant.clone()),
        ];
        for written in wrapped {
            let mut world = World::legacy(Config::stdio());
            let call = world.start(request.clone());
            world.serve(request.method(), written.clone());
            assert_eq!(world.ok(call), meant, "{written}");
            assert!(world.noted("the result of"));
        }
    }
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::new("vendor/any", ()));
    world.serve("vendor/any", json!({"result": done()}));
    assert_eq!(world.ok(call), json!({"result": done()}), "another method's result is its own");
}

#[test]
fn a_log_of_another_exchange_is_no_response() {
    for logged in [json!("0x1b4"), json!({"rows": 3})] {
        let mut world = World::modern(Config::stdio());
        let (call, sent) = world.call_out();
        world.write(&sent, format!("INFO node said {}\n", result(sent.id(), logged)));
        world.wait(secs(30));
        world.answer(&sent, done());
        assert_eq!(world.ok(call), done());
    }
}

#[test]
fn a_process_that_the_probe_has_left_deaf_is_launched_again() {
    for (said, launches) in [("ValidationError: 23 errors\n", 2), ("Downloading\n", 1)] {
        let mut world = World::new(Config::stdio());
        world.connect();
        let probe = world.expect("server/discover");
        stderr(&mut world, said);
        world.wait(secs(9));
        assert_eq!(world.launches(), launches, "{said}");
        assert_eq!(world.open.contains(&probe.channel), launches == 1);
    }
}

#[test]
fn logs_of_a_healthy_server_fail_no_call() {
    let said = |world: &mut World, text: &str| stdout(world, format!("{text}\n"));
    let mut world = World::legacy(Config::stdio());
    let ((first, one), (second, two)) = (world.call_out(), world.call_out());
    said(&mut world, r#"{"messages":[{"role":"user"}]}"#);
    said(&mut world, &format!("{:#}", result(two.id(), json!({"rows": 4}))));
    world.wait(secs(20));
    said(&mut world, "{ content: [ { type: 'text' } ] }");
    world.answer(&one, done());
    world.wait(secs(20));
    world.answer(&two, done());
    assert_eq!([world.ok(first), world.ok(second)], [done(), done()]);
}

#[test]
fn a_response_that_pauses_casts_no_lasting_doubt_on_another_call() {
    let mut world = World::legacy(Config::stdio().idle_timeout(None).total_timeout(None));
    let ((first, one), (second, two)) = (world.call_out(), world.call_out());
    stdout(&mut world, r#"{"result":{"content":[ "#);
    world.wait(secs(2));
    stdout(&mut world, format!("]}},\"jsonrpc\":\"2.0\",\"id\":{}}}\n", one.id()));
    world.ok(first);
    world.wait(secs(30));
    world.answer(&two, done());
    world.ok(second);
}

#[test]
fn an_event_of_the_server_s_own_fails_no_call_unless_it_has_its_id() {
    let mut world = World::modern(http());
    let ((first, one), (second, two)) = (world.call_out(), world.call_out());
    world.head(&one, 200, &[SSE]);
    world.write(&one, format!("event: partial\ndata: {}\n\n", done()));
    world.wait(secs(30));
    assert!(world.is_pending(first) && world.is_pending(second), "{}", two.text);
}

#[test]
fn a_call_that_is_given_up_on_suspicion_is_cancelled() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    stdout(&mut world, format!("{{'jsonrpc': '2.0', 'id': {}, 'result': {{}}}}\n", sent.id()));
    world.await_end(call);
    assert_eq!(world.expect("notifications/cancelled").body["params"]["requestId"], sent.id());
}

#[test]
fn no_quote_holds_a_part_of_a_secret() {
    const KEY: &str = "sk-live-Zq81hTTa90bbXk27PPmw4471";
    let config = || Config::stdio().secrets(&mcp_sansio::Secrets::new().value(KEY));
    let mut world = World::new(config());
    let connect = world.connect();
    stderr(&mut world, &format!("{KEY} {}proceed? (y) ", "x ".repeat(494)));
    world.await_end(connect);
    let at_start = world.failed(connect, ErrorKind::InvalidReply, NotRun, "proceed?");

    let mut world = World::legacy(config());
    let (call, sent) = world.call_out();
    stdout(
        &mut world,
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"a":"{}"#, sent.id(), &KEY[..30]),
    );
    world.await_end(call);
    let at_end = world.failed(call, ErrorKind::InvalidReply, MayHaveRun, "stops before");
    for error in [at_start, at_end] {
        assert!(!error.message().contains("bbXk27"), "{error}");
    }
}

#[test]
fn a_result_is_not_unwrapped_from_members_that_change_its_meaning() {
    let mut world = World::modern(Config::stdio());
    let (call, sent) = world.call_out();
    world.answer(&sent, json!({"isError": true, "result": done()}));
    assert_eq!(world.ok(call)["isError"], true);
}
