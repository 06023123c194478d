//! An error leads with the step that failed, holds what the client knew, and leaves out detours.

use crate::world::*;

fn message(world: &World, call: CallId, kind: ErrorKind) -> String {
    world.failed(call, kind, NotRun, "").message().into()
}

#[test]
fn a_refused_probe_is_not_blamed() {
    for status in [200, 400, 404, 500] {
        let mut world = World::new(http());
        let connect = world.connect();
        let probe = world.expect("server/discover");
        world.respond(&probe, status, &[JSON], error(probe.id(), -32601, "Method not found"));
        let initialize = world.expect("initialize");
        world.reply(&initialize, error(initialize.id(), -32603, "no database"));
        let expected = "initialize failed: no database (JSON-RPC error -32603)";
        assert_eq!(message(&world, connect, ErrorKind::Rpc), expected);
    }
}

#[test]
fn each_step_is_named_when_it_fails_or_stalls() {
    for stalls in [false, true] {
        let mut world = World::new(http());
        let connect = world.connect();
        world.refuse_probe();
        world.serve("initialize", initialized("2025-11-25"));
        let confirmation = world.expect("notifications/initialized");
        let (kind, rest) = if stalls {
            world.await_end(connect);
            (ErrorKind::Timeout, "timed out after 30s; nothing came from http://server.test")
        } else {
            world.respond(&confirmation, 404, &[], "");
            (ErrorKind::Http, "failed: the server answered HTTP 404; the URL's path is /mcp")
        };
        assert_eq!(message(&world, connect, kind), format!("notifications/initialized {rest}"));
    }
}

#[test]
fn of_two_transports_the_one_that_got_further_leads() {
    let begin = |status| {
        let mut world = World::new(http());
        let connect = world.connect();
        for what in ["server/discover", "initialize"] {
            let sent = world.expect(what);
            world.respond(&sent, status, &[], "");
        }
        let get = world.expect("GET");
        (world, connect, get)
    };
    let (mut world, connect, get) = begin(404);
    world.respond(&get, 404, &[], "");
    assert_eq!(
        message(&world, connect, ErrorKind::Http),
        "initialize failed: the server answered HTTP 404; the URL's path is /mcp"
    );

    let (mut world, connect, get) = begin(405);
    world.respond(&get, 401, &[], "no key");
    let expected = "opening the HTTP+SSE stream failed: HTTP 401: no key";
    assert_eq!(message(&world, connect, ErrorKind::Unauthorized), expected);

    let (mut world, connect, get) = begin(403);
    world.head(&get, 200, &[SSE]);
    world.write(&get, "event: endpoint\ndata: /messages\n\n");
    let initialize = world.expect("initialize");
    world.respond(&initialize, 500, &[], "broken");
    assert_eq!(message(&world, connect, ErrorKind::Http), "initialize failed: HTTP 500: broken");
}

#[test]
fn an_exit_quotes_what_came_since_the_last_message() {
    let mut world = World::legacy(Config::stdio());
    world.input(Input::data(world.pipe, "a banner\n"));
    world.works();
    let (call, sent) = world.call_out();
    world.write(&sent, "Error: out of\nmemory");
    world.exit("bye");
    let error = world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "");
    assert_eq!(
        error.message(),
        "tools/call failed: the server exited (exit status: 2); its stdout ends: Error: out of memory; its stderr ends: bye"
    );
}

#[test]
fn a_timeout_says_how_far_the_call_got() {
    type Step = fn(&mut World, &Sent);
    let cases: [(Config, Step, &str); 4] = [
        (Config::stdio(), |world, sent| world.write(sent, "oops\n"), "its stdout ends: oops"),
        (http(), |_, _| {}, "nothing came from http://server.test"),
        (http(), |world, sent| world.head(sent, 200, &[SSE]), "HTTP 200 came without"),
        (
            http(),
            |world, sent| world.respond(sent, 200, &[SSE], "id: 1\nretry: 90000\n\n"),
            "a wait of 90s",
        ),
    ];
    for (config, step, says) in cases {
        let mut world = World::legacy(config);
        let (call, sent) = world.call_out();
        step(&mut world, &sent);
        world.await_end(call);
        let error = world.failed(call, ErrorKind::Timeout, MayHaveRun, says);
        assert_eq!(error.remedy().unwrap().method(), "Config::idle_timeout");
    }

    let mut world = World::new(Config::stdio().total_timeout(secs(9)));
    let call = world.call();
    world.input(Input::stderr(world.pipe, "downloading"));
    world.await_end(call);
    world.failed(
        call,
        ErrorKind::Timeout,
        NotRun,
        "waiting on initialize; its stderr ends: downloading",
    );
}

#[test]
fn a_wait_that_was_asked_for_is_named() {
    let mut world = World::new(http());
    let connect = world.connect();
    let probe = world.expect("server/discover");
    world.respond(&probe, 429, &[("Retry-After", "20")], "slow down");
    let expected = "the handshake failed: HTTP 429: slow down; it asks for a wait of 20s";
    assert_eq!(message(&world, connect, ErrorKind::Http), expected);
}

#[test]
fn capabilities_that_are_too_new_are_offered_as_an_earlier_revision_has_them() {
    let config = http().offer(Offer::FormElicitation).offer(Offer::UrlElicitation);
    for is_cured in [true, false] {
        let mut world = World::new(config.clone());
        let connect = world.connect();
        world.refuse_probe();
        let refuse = |world: &mut World| {
            let sent = world.expect("initialize");
            world.reply(&sent, error(sent.id(), -32603, "Unknown field in Elicitation"));
        };
        refuse(&mut world);
        assert_eq!(world.sent[0].body["params"]["capabilities"], json!({"elicitation": {}}));
        if is_cured {
            world.shake_hands("s1", initialized("2025-06-18"));
            world.ok(connect);
        } else {
            refuse(&mut world);
            world.failed(
                connect,
                ErrorKind::Rpc,
                NotRun,
                "to offer the server less, use Config::offer",
            );
        }
    }
}

#[test]
fn an_error_quotes_its_data_unless_that_has_pages_to_visit() {
    for (code, is_quoted) in [(-32603, true), (-32042, false)] {
        let mut world = World::modern(Config::stdio());
        let (call, sent) = world.call_out();
        let mut refusal = error(sent.id(), code, "Internal error");
        refusal["error"]["data"] = json!({"detail": "no such table"});
        world.reply(&sent, refusal);
        let error = world.failed(call, ErrorKind::Rpc, Answered, "Internal error");
        assert_eq!(error.message().contains("no such table"), is_quoted);
    }
}

#[test]
fn a_path_that_the_server_chose_is_named_in_place_of_the_user_s() {
    let mut world = World::new(Config::http(URL.parse().unwrap(), HttpTransport::Sse));
    let connect = world.connect();
    let get = world.expect("GET");
    world.head(&get, 200, &[SSE]);
    world.write(&get, "event: endpoint\ndata: \"/inner/post\"\n\n");
    let initialize = world.expect("initialize");
    world.respond(&initialize, 404, &[], "");
    let error = world.failed(connect, ErrorKind::Http, NotRun, "to the path /inner/post");
    assert!(!error.message().contains("/mcp"), "{error}");
}

#[test]
fn a_stream_that_has_only_begun_is_not_quoted_as_a_bad_reply() {
    let mut world = World::modern(http());
    let (call, sent) = world.call_out();
    world.head(&sent, 200, &[SSE]);
    world.write(&sent, "id: first\nretry: 500\ndata: \n\n");
    world.await_end(call);
    let error = world.failed(call, ErrorKind::Timeout, MayHaveRun, "HTTP 200");
    assert!(!error.message().contains("first"), "{error}");
}
