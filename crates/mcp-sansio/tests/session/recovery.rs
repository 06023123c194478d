//! Sessions die and servers restart, and the next call works.

use crate::world::*;

#[test]
fn an_expired_session_costs_one_handshake_and_no_call() {
    let mut world = World::legacy(http());
    let calls: Vec<_> = (0..3).map(|_| world.call_out()).collect();
    let (running, its_post) = world.call_out();
    for (_, post) in &calls {
        world.respond(post, 404, &[JSON], error(Value::Null, -32001, "Session not found"));
    }
    assert_eq!(world.sent[0].header("Mcp-Session-Id"), None);
    world.initialize("s2");
    for (call, _) in calls {
        assert_eq!(world.finishes(call).header("Mcp-Session-Id"), Some("s2"));
    }
    world.answer(&its_post, done());
    assert_eq!(world.ok(running), done(), "a call in flight on the old session runs on");
    let states = world
        .take(|event| if let Event::State(state) = event { Some(state.clone()) } else { None });
    assert!(matches!(states[2..], [State::Disconnected(_), State::Connecting, State::Connected]));
    assert!(world.events.contains(&Event::StateLost));
    world.expect_nothing();
}

#[test]
fn the_replay_happens_once_and_can_be_turned_off() {
    for replay in [true, false] {
        let mut world = World::legacy(http().replay_on_expiry(replay));
        let (call, post) = world.call_out();
        world.respond(&post, 404, &[], "");
        if replay {
            world.initialize("s2");
            let post = world.expect("tools/call");
            world.respond(&post, 404, &[], "");
        }
        world.failed(call, ErrorKind::Http, NotRun, "404");
        world.wait(secs(60));
        world.expect_nothing();
    }
}

#[test]
fn an_ordinary_400_leaves_the_session_as_it_was() {
    let pongs: [fn(&mut World, &Sent); 4] = [
        |world, ping| {
            world.input(Input::failed(ping.channel, "a stale connection"));
            world.serve("ping", json!({}));
        },
        |world, ping| world.answer(ping, json!({})),
        |world, ping| world.reply(ping, error(ping.id(), -32601, "Method not found")),
        |world, ping| world.respond(ping, 400, &[JSON], error(ping.id(), -32600, "no pings")),
    ];
    for pong in pongs {
        let mut world = World::legacy(http());
        let (call, post) = world.call_out();
        world.respond(&post, 400, &[], "Bad Request");
        world.failed(call, ErrorKind::Http, MayHaveRun, "Bad Request");
        world.expect_nothing();

        let next = world.call();
        let ping = world.expect("ping");
        world.expect_nothing();
        pong(&mut world, &ping);
        assert_eq!(world.finishes(next).header("Mcp-Session-Id"), Some("s1"));
        assert!(!world.events.contains(&Event::StateLost));
        world.works();
    }
}

#[test]
fn a_dead_session_is_replaced_however_it_shows() {
    let refusal = error(Value::Null, -32000, "No valid session").to_string();
    for (status, body) in
        [(400, &*refusal), (400, ""), (401, ""), (403, ""), (410, ""), (500, ""), (200, &refusal)]
    {
        let mut world = World::legacy(http());
        let (_, post) = world.call_out();
        world.respond(&post, status, &[], body);
        let next = world.call();
        let ping = world.expect("ping");
        world.respond(&ping, status, &[], body);
        world.expect("DELETE");
        world.initialize("s2");
        world.finishes(next);
    }
}

#[test]
fn a_server_that_was_down_is_checked_before_the_next_call() {
    let mut world = World::legacy(http());
    let (call, post) = world.call_out();
    world.input(Input::not_sent(post.channel, "connection refused"));
    world.failed(
        call,
        ErrorKind::Unreachable,
        NotRun,
        "could not reach http://server.test: connection refused",
    );

    let while_down = world.call();
    let ping = world.expect("ping");
    world.input(Input::not_sent(ping.channel, "connection refused"));
    world.failed(while_down, ErrorKind::Unreachable, NotRun, "connection refused");

    let next = world.call();
    let ping = world.expect("ping");
    world.respond(&ping, 404, &[], "");
    world.initialize("s2");
    world.finishes(next);
}

#[test]
fn a_modern_server_that_was_replaced_is_found_out() {
    let mut world = World::modern(http());
    let (_, post) = world.call_out();
    world.respond(&post, 400, &[JSON], error(Value::Null, -32000, "no session"));
    let next = world.call();
    world.refuse_probe();
    world.refuse_probe();
    world.initialize("s1");
    world.finishes(next);
    assert!(!world.events.contains(&Event::StateLost), "a modern server keeps no state");
}

#[test]
fn a_call_whose_revision_is_refused_is_sent_again_after_a_new_handshake() {
    let mut world = World::modern(http());
    let (call, post) = world.call_out();
    world.respond(&post, 400, &[JSON], error(post.id(), -32022, "Unsupported protocol version"));
    world.refuse_probe();
    world.initialize("s1");
    world.finishes(call);
}

#[test]
fn a_crash_loop_is_backed_off_and_real_work_resets_that() {
    let mut world = World::new(Config::stdio());
    let mut waits = Vec::new();
    for _ in 0..12 {
        let call = world.call();
        waits.push(world.await_sent("server/discover").1);
        world.answer(
            &Sent {
                channel: world.pipe,
                http: None,
                text: String::new(),
                body: json!({"id": waits.len() * 2 - 1}),
            },
            discovered(),
        );
        world.expect("tools/call");
        world.exit("");
        world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "exited");
    }
    assert_eq!(waits[..2], [Duration::ZERO; 2]);
    assert!(waits.is_sorted() && waits[2] >= ms(200) && waits[11] == secs(3), "{waits:?}");

    let call = world.call();
    world.wait(secs(3));
    world.serve("server/discover", discovered());
    world.finishes(call);
    world.exit("");
    world.call();
    world.expect("server/discover");
}

#[test]
fn a_handshake_that_is_told_to_wait_does_so() {
    let mut world = World::new(http());
    let first = world.connect();
    let probe = world.expect("server/discover");
    world.respond(&probe, 429, &[("Retry-After", "5")], "");
    assert_eq!(world.failed(first, ErrorKind::Http, NotRun, "429").retry_after(), Some(secs(5)));
    world.connect();
    assert_eq!(world.await_sent("server/discover").1, secs(5));
}

#[test]
fn the_log_level_is_set_again_in_a_new_session() {
    let mut world = World::legacy(Config::stdio());
    world.start(Request::set_log_level(model::LogLevel::Debug));
    world.serve("logging/setLevel", json!({}));
    world.exit("");
    world.connect();
    world.initialize("");
    assert_eq!(
        world.serve("logging/setLevel", json!({})).body["params"],
        json!({"level": "debug"})
    );
    assert!(!world.noted("stray"));
}

#[test]
fn in_2026_the_log_level_rides_on_requests_and_ping_is_discover() {
    let mut world = World::modern(Config::stdio());
    let level = world.start(Request::set_log_level(model::LogLevel::Debug));
    let roots = world.start(Request::roots_changed());
    assert_eq!((world.ok(level), world.ok(roots)), (json!({}), json!({})));
    world.start(Request::ping());
    assert_eq!(
        world.expect("server/discover").body["params"]["_meta"]["io.modelcontextprotocol/logLevel"],
        "debug"
    );
}

#[test]
fn close_deletes_the_session_as_best_it_can_and_connect_starts_over() {
    let mut world = World::legacy(http());
    let again = world.connect();
    assert_eq!(world.ok(again)["protocolVersion"], "2025-11-25");
    let (call, _) = world.call_out();
    let close = world.close();
    world.failed(call, ErrorKind::Closed, MayHaveRun, "closed");
    assert_eq!(world.expect("DELETE").header("Mcp-Session-Id"), Some("s1"));
    assert_eq!(world.await_end(close), secs(2));
    assert!(world.open.is_empty());
    assert_eq!((world.session.state(), world.session.poll_timeout()), (&State::Closed, None));

    let refused = world.call();
    world.failed(refused, ErrorKind::Closed, NotRun, "connect");
    world.connect();
    world.serve("server/discover", discovered());
    world.works();
    assert!(!world.events.contains(&Event::StateLost));
}

#[test]
fn a_session_whose_node_is_gone_is_replaced_at_the_second_check_and_its_cookie_dropped() {
    let mut world = World::legacy(http());
    for checks in 0..2 {
        world.call();
        for what in &["ping", "tools/call"][1 - checks..] {
            let post = world.expect(what);
            world.respond(&post, 503, &[("Set-Cookie", "node=dead")][..1 - checks], "");
        }
    }
    let call = world.call();
    for what in ["ping", "DELETE", "initialize"] {
        let sent = world.expect(what);
        world.respond(&sent, 503, &[], "");
    }
    world.failed(call, ErrorKind::Http, NotRun, "503");
    world.call();
    assert_eq!(world.await_sent("server/discover").0.header("Cookie"), None);
}

#[test]
fn an_attempt_that_nobody_waits_for_is_torn_down_unless_it_is_a_slow_first_launch() {
    for (config, cancels, goes_on) in
        [(http(), false, false), (Config::stdio(), true, false), (Config::stdio(), false, true)]
    {
        let mut world = World::new(config.idle_timeout(secs(1)));
        let call = world.call();
        if cancels {
            world.cancel(call);
        }
        world.wait(ms(2500));
        assert_eq!(world.open.is_empty(), !goes_on);
        assert_eq!(world.session.state() == &State::Connecting, goes_on);
    }
}

#[test]
fn a_handshake_that_is_slower_than_the_calls_gets_to_finish_the_second_time() {
    let mut world = World::new(http().idle_timeout(secs(1)));
    for _ in 0..2 {
        world.sent.clear();
        let call = world.call();
        world.await_end(call);
    }
    world.serve("server/discover", discovered());
    world.works();
}

#[test]
fn an_abort_fails_every_call_truthfully_and_leaves_nothing_to_do() {
    for config in [Config::stdio(), http()] {
        let mut world = World::legacy(config);
        let (sent, _) = world.call_out();
        let unsent = world.act(|session, now| {
            let unsent = session.request(now, Request::call_tool("append", ()));
            session.abort(now, Error::new(ErrorKind::Closed, "the runtime is gone"));
            assert!(!session.has_action());
            unsent
        });
        world.failed(sent, ErrorKind::Closed, MayHaveRun, "the runtime is gone");
        world.failed(unsent, ErrorKind::Closed, NotRun, "the runtime is gone");
        world.open.clear();
        let call = world.call();
        // A process has gone with its channel. An HTTP session has not.
        if world.launches() > 0 {
            world.initialize("");
        }
        world.finishes(call);
    }
}

#[test]
fn an_abort_fails_a_subscription_that_has_not_begun() {
    for (config, is_connected) in [(Config::stdio(), true), (http(), true), (http(), false)] {
        let mut world = if is_connected { World::modern(config) } else { World::new(config) };
        let call = world.act(|session, now| session.subscribe(now, Interest::new().tools()));
        world.sent.clear();
        world.act(|session, now| session.abort(now, Error::new(ErrorKind::Handler, "it is gone")));
        let delivery = if is_connected { MayHaveRun } else { NotRun };
        world.failed(call, ErrorKind::Handler, delivery, "it is gone");
        world.wait(secs(60));
        world.expect_nothing();
    }
}

#[test]
fn after_an_abort_a_subscriber_hears_that_its_stream_is_back_even_if_that_resumes() {
    let (mut world, get) = World::listening(http());
    let subscription = world.subscribe(Interest::new().tools());
    world.open_stream(&get);
    world.respond(&get, 200, &[SSE], "id: 1\ndata:\n\n");
    let get = world.await_sent("GET").0;
    world.head(&get, 200, &[SSE]);
    world.ok(subscription);
    assert_eq!(world.changes(), []);

    world.act(|session, now| session.abort(now, Error::new(ErrorKind::Closed, "it is gone")));
    world.open.clear();
    let get = world.await_sent("GET").0;
    assert_eq!(get.header("Last-Event-ID"), Some("1"));
    world.head(&get, 200, &[SSE]);
    assert_eq!(world.changes(), [Change::Missed]);
}

#[test]
fn an_abort_during_a_back_off_launches_nothing_later() {
    let mut world = World::new(Config::stdio());
    for _ in 0..4 {
        let call = world.call();
        world.wait_until(secs(10), |world| world.open.contains(&world.pipe));
        while world.is_pending(call) {
            world.exit("");
        }
    }
    let launches = world.launches();
    world.call();
    assert_eq!(world.launches(), launches);
    world.act(|session, now| session.abort(now, Error::new(ErrorKind::Closed, "it is gone")));
    world.wait(secs(60));
    assert_eq!(world.launches(), launches);
}
