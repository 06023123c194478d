//! Finding out what a server speaks, and the handshake that follows.

use crate::world::*;

fn unsupported(id: Value, supported: &[&str]) -> Value {
    let mut refusal = error(id, -32022, "Unsupported protocol version");
    refusal["error"]["data"] = json!({"supported": supported});
    refusal
}

fn probing(config: Config) -> (World, CallId, Sent) {
    let mut world = World::new(config);
    let connect = world.connect();
    let probe = world.expect("server/discover");
    (world, connect, probe)
}

#[test]
fn a_modern_server_gets_its_version_and_capabilities_with_every_request() {
    let (mut world, connect, probe) = probing(Config::stdio());
    let mut hello = discovered();
    hello["_meta"] = json!({"io.modelcontextprotocol/serverInfo": {"name": "s", "version": "1"}});
    world.answer(&probe, hello);
    assert_eq!(world.ok(connect)["protocolVersion"], "2026-07-28");
    assert_eq!(world.ok(connect)["serverInfo"]["name"], "s");

    let meta = &world.works().body["params"]["_meta"];
    assert_eq!(meta["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
    assert_eq!(meta["io.modelcontextprotocol/clientInfo"]["name"], "mcp-sansio");
    assert!(meta["io.modelcontextprotocol/clientCapabilities"].is_object());
}

#[test]
fn every_legacy_revision_is_accepted_and_named_in_later_headers() {
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut world = World::new(http());
        let connect = world.connect();
        world.refuse_probe();
        world.shake_hands("s1", initialized(version));
        assert_eq!(world.ok(connect)["protocolVersion"], version);
        assert_eq!(world.works().header("MCP-Protocol-Version"), Some(version));
    }
}

#[test]
fn any_refusal_of_the_probe_on_a_pipe_leads_to_initialize() {
    let replies = [
        error(1, -32602, "Invalid params"),
        error(Value::Null, -32600, "no"),
        error("server-error", 7, "no"),
        json!({"jsonrpc": "2.0", "error": "no"}),
        error(1, -32022, "a code of its own, with no list"),
        result(1, json!({})),
        result(1, initialized("2025-06-18")),
    ];
    for reply in replies {
        let (mut world, connect, probe) = probing(Config::stdio());
        world.say(&probe, reply);
        world.initialize("");
        assert_eq!(world.ok(connect)["protocolVersion"], "2025-11-25");
    }
}

#[test]
fn any_status_for_the_probe_leads_to_initialize_and_its_session_id_means_nothing() {
    for status in [200, 202, 400, 401, 403, 404, 405, 406, 415, 422, 429, 500, 502] {
        let (mut world, connect, probe) = probing(http());
        world.respond(&probe, status, &[("Mcp-Session-Id", "bogus")], "<html>no</html>");
        assert_eq!(world.sent[0].header("Mcp-Session-Id"), None);
        world.initialize("s1");
        world.ok(connect);
    }
}

#[test]
fn silence_leads_to_initialize() {
    for config in [Config::stdio(), http()] {
        let (mut world, connect, _) = probing(config);
        assert_eq!(world.wait_until(secs(30), |world| !world.sent.is_empty()), secs(3));
        world.initialize("s1");
        world.ok(connect);
    }
}

#[test]
fn a_child_that_dies_of_the_probe_is_launched_once_more() {
    for answers_first in [false, true] {
        let (mut world, connect, probe) = probing(Config::stdio());
        if answers_first {
            world.say(&probe, error(1, -32601, "no"));
            world.expect("initialize");
        }
        world.exit("ValidationError");
        world.initialize("");
        world.ok(connect);
        assert_eq!(world.launches(), 2);
    }
}

#[test]
fn a_slow_modern_server_is_still_found() {
    for probe_is_answered in [true, false] {
        let (mut world, connect, probe) = probing(Config::stdio());
        world.wait(secs(20));
        let initialize = world.expect("initialize");
        if probe_is_answered {
            world.answer(&probe, discovered());
        }
        world.say(&initialize, unsupported(initialize.id(), &["2026-07-28"]));
        if !probe_is_answered {
            world.wait(secs(5));
            world.serve("server/discover", discovered());
        }
        assert_eq!(world.ok(connect)["protocolVersion"], "2026-07-28");
    }
}

#[test]
fn versions_are_taken_from_wherever_the_server_names_them() {
    let replies = [
        unsupported(1.into(), &["2099-01-01", "2025-06-18", "2024-11-05"]),
        result(1, json!({"supportedVersions": ["2025-06-18"]})),
        error(
            Value::Null,
            -32000,
            "Unsupported version 2026-07-28 (supported versions: 2025-06-18)",
        ),
    ];
    for reply in replies {
        let (mut world, _, probe) = probing(http());
        world.reply(&probe, reply);
        assert_eq!(world.expect("initialize").body["params"]["protocolVersion"], "2025-06-18");
    }
}

#[test]
fn a_version_that_is_refused_and_offered_is_tried_only_once_more() {
    let (mut world, connect, probe) = probing(http());
    world.respond(&probe, 400, &[JSON], unsupported(probe.id(), &["2026-07-28"]));
    let again = world.expect("server/discover");
    world.respond(&again, 400, &[JSON], unsupported(again.id(), &["2026-07-28"]));
    world.failed(connect, ErrorKind::Unsupported, NotRun, "Unsupported protocol version");
    world.expect_nothing();
}

#[test]
fn no_common_version_is_an_error_that_names_the_servers() {
    let (mut world, connect, probe) = probing(Config::stdio());
    world.say(&probe, unsupported(probe.id(), &["2099-01-01"]));
    world.failed(connect, ErrorKind::Unsupported, NotRun, "2099-01-01");
    world.expect_nothing();

    let mut world = World::new(Config::stdio());
    let connect = world.connect();
    world.refuse_probe();
    world.serve("initialize", initialized("1999-01-01"));
    world.failed(connect, ErrorKind::Unsupported, NotRun, "1999-01-01");
}

#[test]
fn a_modern_server_may_omit_what_is_obvious() {
    let (mut world, connect, probe) = probing(Config::stdio());
    world.answer(&probe, json!({"capabilities": {}}));
    assert_eq!(world.ok(connect)["protocolVersion"], "2026-07-28");
}

#[test]
fn a_pinned_era_is_the_only_one_tried() {
    let mut world =
        World::new(Config::stdio().versions(Version::V2025_06_18..=Version::V2025_06_18));
    let connect = world.connect();
    let initialize = world.serve("initialize", initialized("2025-03-26"));
    assert_eq!(initialize.body["params"]["protocolVersion"], "2025-06-18");
    world.failed(connect, ErrorKind::Unsupported, NotRun, "2025-03-26");

    let mut world = World::new(http().versions(Version::V2026_07_28..=Version::V2026_07_28));
    let connect = world.connect();
    let probe = world.expect("server/discover");
    world.respond(&probe, 400, &[JSON], error(Value::Null, -32600, "Missing session ID"));
    world.failed(connect, ErrorKind::Unsupported, NotRun, "does not speak 2026-07-28");
    world.expect_nothing();
}

#[test]
fn an_era_learned_after_a_401_403_or_5xx_is_not_remembered() {
    for (status, next_greeting) in [
        (400, "initialize"),
        (401, "server/discover"),
        (403, "server/discover"),
        (503, "server/discover"),
    ] {
        let (mut world, _, probe) = probing(http());
        world.respond(&probe, status, &[], "");
        world.initialize("s1");
        let (_, post) = world.call_out();
        world.respond(&post, 404, &[], "");
        world.expect(next_greeting);
    }
}

#[test]
fn a_remembered_era_is_given_up_when_the_server_has_changed() {
    let mut world = World::legacy(Config::stdio());
    world.exit("");
    let call = world.call();
    let initialize = world.expect("initialize");
    world.say(&initialize, error(initialize.id(), -32601, "Method not found"));
    world.serve("server/discover", discovered());
    world.finishes(call);
}

#[test]
fn when_the_fallback_fails_too_the_first_error_is_kept() {
    let (mut world, connect, probe) = probing(http());
    world.respond(&probe, 503, &[], "down for maintenance");
    let initialize = world.expect("initialize");
    world.respond(&initialize, 502, &[], "boom");
    let error = world.failed(
        connect,
        ErrorKind::Http,
        NotRun,
        "down for maintenance; then initialize failed: HTTP 502: boom",
    );
    assert_eq!(error.status(), Some(503));
}

#[test]
fn the_dullest_bytes_are_sent() {
    let mut world = World::new(http().versions(Version::V2024_11_05..=Version::V2025_11_25));
    world.start(Request::new("ping", ()));
    let initialize = world.sent[0].clone();
    assert!(
        initialize.text.starts_with(r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"#)
    );
    assert_eq!(initialize.body["params"]["capabilities"], json!({}));
    assert_eq!(initialize.header("Content-Type"), Some("application/json"));
    assert_eq!(initialize.header("Accept"), Some("application/json, text/event-stream"));
    assert_eq!(initialize.header("MCP-Protocol-Version"), None);
    world.initialize("s1");
    assert_eq!(
        world.expect("ping").text,
        r#"{"jsonrpc":"2.0","id":3,"method":"ping","params":{}}"#
    );
}

#[test]
fn calls_are_held_until_any_2xx_acknowledges_the_handshake() {
    for (status, body) in [(200, "OK"), (200, "{}"), (202, "Accepted"), (204, "")] {
        let mut world = World::new(http());
        let call = world.call();
        world.refuse_probe();
        let initialize = world.expect("initialize");
        world.head(&initialize, 200, &[SSE]);
        world.say(
            &initialize,
            notification("notifications/message", json!({"level": "info", "data": "early"})),
        );
        assert_eq!(world.notifications().len(), 1, "notifications arrive in every state");
        world.say(&initialize, result(initialize.id(), initialized("2025-11-25")));
        let confirmation = world.expect("notifications/initialized");
        world.expect_nothing();

        world.respond(&confirmation, status, &[], body);
        world.finishes(call);
    }
}

#[test]
fn a_longer_connect_timeout_waits_longer_for_the_probe_and_a_late_answer_is_reported() {
    let (mut world, connect, probe) = probing(Config::stdio().connect_timeout(secs(300)));
    assert_eq!(world.wait_until(secs(300), |world| !world.sent.is_empty()), secs(30));
    world.answer(&probe, discovered());
    world.initialize("");
    assert_eq!(world.ok(connect)["protocolVersion"], "2025-11-25");
    assert!(world.noted("too late"));
}

#[test]
fn a_modern_server_that_lacks_discover_is_taken_at_its_word() {
    let mut world = World::new(Config::stdio());
    let call = world.call();
    world.refuse_probe();
    let initialize = world.expect("initialize");
    world.say(&initialize, unsupported(initialize.id(), &["2026-07-28"]));
    world.refuse_probe();
    assert!(world.finishes(call).text.contains("2026-07-28"));
}

#[test]
fn a_child_that_refuses_initialize_after_the_probe_is_launched_once_more() {
    let mut world = World::new(Config::stdio());
    let call = world.call();
    world.refuse_probe();
    let initialize = world.expect("initialize");
    world.say(&initialize, error(initialize.id(), -32600, "initialize must come first"));
    world.exit("");
    world.initialize("");
    world.finishes(call);
}

#[test]
fn a_server_that_was_taken_at_its_word_and_then_refuses_a_call_is_greeted_anew() {
    let mut world = World::new(http());
    world.call();
    world.refuse_probe();
    let initialize = world.expect("initialize");
    world.reply(&initialize, unsupported(initialize.id(), &["2026-07-28"]));
    world.refuse_probe();
    let post = world.expect("tools/call");
    world.reply(&post, error(post.id(), -32600, "Not initialized"));
    let next = world.call();
    world.refuse_probe();
    world.initialize("s1");
    world.finishes(next);
}
