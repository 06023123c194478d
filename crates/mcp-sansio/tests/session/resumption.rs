//! A call's stream breaks, and is resumed within a budget.

use crate::world::*;

/// A call whose stream has ended after the event `evt-0`.
fn interrupted(config: Config, fields: &str) -> (World, CallId, Sent) {
    let mut world = World::legacy(config);
    let (call, post) = world.call_out();
    world.respond(&post, 200, &[SSE], format!("id: evt-0\n{fields}data:\n\n"));
    (world, call, post)
}

#[test]
fn three_closes_each_after_real_progress_succeed() {
    let (mut world, call, post) = interrupted(http().max_reconnects(1), "");
    for step in 1..=3 {
        let (get, _) = world.await_sent("GET");
        assert_eq!(get.header("Last-Event-ID"), Some(&*format!("evt-{}", step - 1)));
        assert_eq!(get.header("Mcp-Session-Id"), Some("s1"));
        world.respond(&get, 200, &[SSE], format!("id: evt-{step}\ndata: {}\n\n", post.progress()));
    }
    let (get, _) = world.await_sent("GET");
    world.respond(&get, 200, &[SSE], format!("data: {}\n\n", result(post.id(), done())));
    assert_eq!(world.ok(call), done());
}

#[test]
fn a_call_that_is_quiet_for_45_s_on_a_polling_server_gets_its_result() {
    let (mut world, call, post) = interrupted(http(), "retry: 500\n");
    for poll in 1.. {
        let (get, waited) = world.await_sent("GET");
        assert!(waited >= ms(500), "retry is the floor");
        assert!(poll > 1 || waited == ms(500));
        if world.now - Instant::ZERO >= secs(45) {
            world.respond(&get, 200, &[SSE], format!("data: {}\n\n", result(post.id(), done())));
            break;
        }
        world.respond(&get, 200, &[SSE], format!("id: evt-{poll}\ndata:\n\n"));
    }
    assert_eq!(world.ok(call), done());
}

#[test]
fn the_default_budget_spans_a_minute() {
    let (mut world, call, _) = interrupted(http().idle_timeout(None), "");
    while world.is_pending(call) {
        let (get, _) = world.await_sent("GET");
        world.respond(&get, 200, &[SSE], "");
    }
    assert!((secs(60)..secs(80)).contains(&(world.now - Instant::ZERO)));
}

#[test]
fn a_call_whose_server_has_died_fails_within_5_s() {
    let deaths: [fn(&mut World, &Sent); 4] = [
        |world, get| world.input(Input::not_sent(get.channel, "connection refused")),
        |world, get| world.input(Input::failed(get.channel, "connection reset")),
        |world, get| world.respond(get, 502, &[], "Bad Gateway"),
        |_, _| {},
    ];
    for (die, quiet_polls) in deaths.into_iter().flat_map(|die| [(die, 0), (die, 20)]) {
        let (mut world, call, _) = interrupted(http(), "retry: 500\n");
        for _ in 0..quiet_polls {
            let (get, _) = world.await_sent("GET");
            world.respond(&get, 200, &[SSE], "");
        }
        let died = world.now;
        world.responsive = false;
        while world.is_pending(call) {
            world.wait_until(secs(10), |world| !world.sent.is_empty() || !world.is_pending(call));
            world.sent.pop_front().into_iter().for_each(|get| die(&mut world, &get));
        }
        assert!(world.now - died <= secs(5), "{:?}", world.now - died);
        world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "could not be resumed");
    }
}

#[test]
fn a_resumption_that_connected_may_take_its_time() {
    let (mut world, call, post) = interrupted(http(), "");
    let (get, _) = world.await_sent("GET");
    world.wait(secs(40));
    world.answer(&Sent { body: post.body, ..get }, done());
    assert_eq!(world.ok(call), done());
}

#[test]
fn keep_alives_strays_and_repeats_spend_the_budget() {
    let empties = [
        ": comment\n\n".into(),
        "event: ping\ndata: 2026-01-01\n\n".into(),
        format!("data: {}\n\n", notification("notifications/heartbeat", json!({}))),
        format!("data: {}\n\n", result(987, json!({}))),
        format!("id: evt-0\ndata: {}\n\n", notification("notifications/message", json!({}))),
    ];
    for body in empties {
        let (mut world, call, _) = interrupted(http().max_reconnects(2), "");
        for _ in 0..2 {
            let (get, _) = world.await_sent("GET");
            world.respond(&get, 200, &[SSE], &body);
        }
        world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "max_reconnects");
    }
}

#[test]
fn retry_after_is_a_floor_too() {
    let (mut world, _, _) = interrupted(http(), "");
    let (get, _) = world.await_sent("GET");
    world.respond(&get, 503, &[("Retry-After", "7")], "");
    assert_eq!(world.await_sent("GET").1, secs(7));
}

#[test]
fn a_refused_resumption_fails_the_call_and_never_replays_it() {
    for (status, kind) in
        [(404, ErrorKind::Http), (405, ErrorKind::Http), (401, ErrorKind::Unauthorized)]
    {
        let (mut world, call, _) = interrupted(http(), "");
        let (get, _) = world.await_sent("GET");
        world.respond(&get, status, &[], "");
        world.failed(call, kind, MayHaveRun, &status.to_string());
        world.expect_nothing();
    }
}

#[test]
fn an_event_that_was_cut_is_asked_for_again() {
    let mut world = World::legacy(http());
    let (call, post) = world.call_out();
    world.head(&post, 200, &[SSE]);
    world.write(
        &post,
        format!(
            "id: a\n\nid: b\ndata: {{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{{\"con",
            post.id()
        ),
    );
    world.input(Input::failed(post.channel, "reset"));
    assert_eq!(world.await_sent("GET").0.header("Last-Event-ID"), Some("a"));
    assert!(world.is_pending(call));
}

#[test]
fn in_2026_a_lost_request_is_sent_again_only_if_that_is_harmless() {
    let tool = || Request::call_tool("append", json!({}));
    for (request, repeats) in [
        (tool().raw(), false),
        (tool().idempotent().raw(), true),
        (Request::read_resource("a:b").raw(), true),
    ] {
        let mut world = World::modern(http());
        let call = world.start(request);
        let first = world.sent.pop_front().unwrap();
        world.respond(&first, 200, &[SSE], "id: evt-0\ndata:\n\n");
        if repeats {
            let second = world.expect(first.what());
            assert_ne!(second.id(), first.id());
            world.respond(&second, 200, &[SSE], "");
        }
        world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "ended the stream");
        world.wait(secs(60));
        world.expect_nothing();
    }
}

#[test]
fn only_what_the_call_can_use_refills_its_budget() {
    let foreign =
        notification("notifications/progress", json!({"progressToken": 99, "progress": 1}));
    let log = notification("notifications/message", json!({"level": "info", "data": "."}));
    let changed = notification("notifications/tools/list_changed", json!({}));
    for message in [Some(foreign), Some(log), Some(changed), None] {
        let mut world = World::legacy(http().max_reconnects(2));
        let (call, post) = world.call_out();
        world.respond(&post, 200, &[SSE], "id: 0\n\n");
        for id in 1..=2 {
            let (get, _) = world.await_sent("GET");
            let data = message.clone().unwrap_or(post.progress());
            world.respond(&get, 200, &[SSE], format!("id: {id}\ndata: {data}\n\n"));
        }
        assert_eq!(world.is_pending(call), message.is_none());
    }
}

#[test]
fn the_wait_that_a_server_asks_for_is_no_outage() {
    let mut world = World::legacy(http());
    let (call, post) = world.call_out();
    world.respond(&post, 200, &[SSE], "id: 0\nretry: 20000\n\n");
    let (mut get, waited) = world.await_sent("GET");
    assert_eq!(waited, secs(20));
    for _ in 0..3 {
        world.respond(&get, 502, &[], "");
        get = world.await_sent("GET").0;
    }
    world.reply(&get, result(post.id(), done()));
    world.ok(call);

    let (mut world, mut tries) = (World::legacy(http()), 0);
    let (call, post) = world.call_out();
    world.respond(&post, 200, &[SSE], "id: 0\nretry: 20000\n\n");
    while world.is_pending(call) {
        let (get, _) = world.await_sent("GET");
        world.respond(&get, 502, &[], "");
        tries += 1;
    }
    assert!(tries > 3 && world.now - Instant::ZERO == secs(23));
}
