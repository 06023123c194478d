//! No secret is written down, and a masked recording replays all the same.

use crate::*;

#[test]
fn no_credential_is_written_down_even_if_the_server_echoes_it() {
    let url = "http://server.test/hunter2-in-the-path/mcp?key=hunter2-query".parse().unwrap();
    let config =
        Config::http(url, HttpTransport::Auto).header("X-Api-Key", "hunter2-header").unwrap();
    let mut world = World::new(config.record(true).authorization(true));
    world.connect();
    world.authorize(Credential::new("Bearer hunter2-token").unwrap());
    let probe = world.expect("server/discover");
    world.respond(
        &probe,
        307,
        &[("Location", "/mcp?key=hunter2-moved"), ("Set-Cookie", "a=hunter2-cookie; Path=/")],
        "",
    );
    world.refuse_probe();
    world.initialize("hunter2-session");
    let (_, post) = world.call_out();
    world.head(
        &post,
        400,
        &[("X-Echo", "hunter2-header"), ("WWW-Authenticate", "Bearer realm=hunter2-token")],
    );
    world.write(&post, "hunter2-header hunter2-cookie hunter2-query hunter2-session hunt");
    world.write(&post, b"er2-token \xff");
    world.end(&post);

    let recording = recording(&mut world);
    assert!(!recording.contains("er2") && recording.contains("X-Api-Key"), "{recording}");
    let replayed = format!("{:?}", timeline(&recording).unwrap());
    assert!(!replayed.contains("er2") && replayed.contains("HTTP 400"), "{replayed}");
}

#[test]
fn a_secret_is_masked_however_it_is_cut_or_spelled() {
    let echo = r"the key \u006b3y\/hunter2 or k3y%2Fhunter2";
    for cut in 0..echo.len() {
        let secrets = Secrets::new().variable("API_KEY", "k3y/hunter2");
        let mut world = World::legacy(Config::stdio().record(true).secrets(&secrets));
        let (_, sent) = world.call_out();
        let line = format!(r#"{}"}}}}"#, &echo[cut..]);
        world.write(&sent, format!(r#"{{"id":{},"result":{{"a":"{}"#, sent.id(), &echo[..cut]));
        world.input(Input::stderr(sent.channel, &echo[..cut]));
        world.write(&sent, line + "\n");
        world.exit(&echo[cut..]);

        let recording = recording(&mut world);
        assert!(!["k3", "3y", "hun", "er2"].iter().any(|it| recording.contains(it)), "{recording}");
        let lines = timeline(&recording).unwrap();
        assert!(lines.iter().any(|line| line.contains("(tools/call) succeeded")), "{lines:#?}");
    }
}

#[test]
fn a_header_that_holds_a_word_of_the_protocol_spoils_no_replay() {
    for value in
        ["2025-11-25", "result", "application/json", "tools/call", "server.test", "12345678"]
    {
        let mut world = World::legacy(http().record(true).header("X-Setting", value).unwrap());
        let (_, post) = world.call_out();
        world.respond(&post, 307, &[("Location", URL)], "");
        world.serve("tools/call", json!({"content": [], "sum": 12345678}));
        let lines = timeline(&recording(&mut world)).unwrap();
        assert!(lines.iter().any(|line| line.contains("(tools/call) succeeded")), "{lines:#?}");
    }
}

#[test]
fn outputs_are_masked_wherever_they_are_cut_and_make_no_difference() {
    for padding in 90..120 {
        let url = "http://server.test/hunter2path//mcp?key=hunter2/query".parse().unwrap();
        let config = Config::http(url, HttpTransport::Auto).offer(Offer::Roots).record(true);
        let mut world = World::legacy(config.header("X-Key", "hunter2é").unwrap());
        let echo = format!("{} hunter2é hunter2%2Fquery aHVudGVyMsOp", ".".repeat(padding));
        world.start(Request::call_tool("echo", json!({"echo": echo})));
        let post = world.expect("tools/call");
        world.head(&post, 200, &[SSE]);
        world.say(&post, notification(&echo, json!({"echo": echo})));
        world.say(&post, request(1, "roots/list", json!({"echo": echo})));
        world.write(&post, format!("id: hunter2é\ndata: {echo}\n\n"));
        world.end(&post);
        let (get, _) = world.await_sent("GET");
        world.reply(&get, result(post.id(), json!({"echo": echo})));

        let recording = recording(&mut world);
        assert!(!recording.contains("hun") && !recording.contains("aHV"), "{recording}");
        let lines = timeline(&recording).unwrap();
        assert!(lines.iter().any(|line| line.contains("(tools/call) succeeded")), "{lines:#?}");
    }
}

#[test]
fn a_word_that_is_held_back_for_masking_makes_no_difference_at_a_limit() {
    for length in 1..40 {
        let config = http().header("X-Key", "hunter2").unwrap().max_message_bytes(400);
        let mut world = World::legacy(config.record(true));
        let (call, post) = world.call_out();
        world.head(&post, 200, &[JSON]);
        let reply = result(post.id(), json!({"text": "hunter2.a.long.word ".repeat(30)}));
        reply.to_string().as_bytes().chunks(length).for_each(|it| world.write(&post, it));
        assert!(!world.is_pending(call));
        let recording = recording(&mut world);
        assert!(!recording.contains("hun"), "{recording}");
        assert!(timeline(&recording).unwrap().iter().any(|it| it.contains("max_message_bytes")));
    }
}

#[test]
fn an_endpoint_is_masked_wherever_it_is_cut_though_no_secret_was_known_before() {
    let event = "event:endpoint\ndata:/m?sessionId=hunter2-session\n\n";
    for cut in 0..event.len() {
        let config = Config::http(URL.parse().unwrap(), HttpTransport::Sse);
        let mut world = World::new(config.record(true));
        world.connect();
        let stream = world.expect("GET");
        world.head(&stream, 200, &[SSE]);
        world.write(&stream, &event[..cut]);
        world.write(&stream, &event[cut..]);
        world.expect("initialize");
        let recording = recording(&mut world);
        assert!(!recording.contains("hun") && !recording.contains("er2"), "{recording}");
        timeline(&recording).unwrap();
    }
}

#[test]
fn a_secret_is_masked_in_the_config_too() {
    let config = Config::stdio()
        .secrets(&Secrets::new().value("hunter2"))
        .client_info(model::Implementation::new("host-hunter2", "1"))
        .extension("a/b", json!({"key": "hunter2"}));
    let mut world = World::modern(config.record(true));
    world.works();
    let recording = recording(&mut world);
    assert!(!recording.contains("hun") && recording.contains("a/b"), "{recording}");
    timeline(&recording).unwrap();
}
