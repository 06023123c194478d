//! Past `max_http_calls`, calls wait their turn, and nothing that a running call needs does.

use crate::world::*;

fn one_at_a_time() -> Config {
    http().max_http_calls(1)
}

#[test]
fn calls_go_in_order_and_never_more_than_the_limit() {
    let mut world = World::modern(http().max_http_calls(3));
    let start = |n| world.start(Request::call_tool("append", json!({"n": n})));
    let calls: Vec<_> = (0..1000).map(start).collect();
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(world.open.len(), 3.min(1000 - n));
        assert_eq!(world.finishes(call).body["params"]["arguments"]["n"], n);
    }
}

#[test]
fn a_call_that_ends_while_it_waits_has_not_run_and_casts_no_doubt() {
    let mut world = World::legacy(http().max_http_calls(0));
    let (first, post) = world.call_out();
    let timed_out = world.start(Request::call_tool("append", json!({})).idle_timeout(secs(1)));
    let (cancelled, last) = (world.call(), world.call());
    world.cancel(cancelled);
    world.wait(secs(1));
    world.failed(timed_out, ErrorKind::Timeout, NotRun, "timed out");
    world.failed(cancelled, ErrorKind::Cancelled, NotRun, "cancelled");
    world.expect_nothing();
    world.answer(&post, done());
    world.ok(first);
    world.finishes(last);
}

#[test]
fn replies_resumptions_and_cancellations_go_past_the_calls_that_wait() {
    let mut world = World::legacy(one_at_a_time());
    let (first, post) = world.call_out();
    let second = world.call();
    world.head(&post, 200, &[SSE]);
    world.say(&post, request("p", "ping", json!({})));
    world.accept("response");
    world.write(&post, "id: e0\ndata:\n\n");
    world.end(&post);
    world.await_sent("GET");
    world.start(Request::new("tasks/cancel", json!({"taskId": "t"})));
    world.serve("tasks/cancel", json!({}));
    world.expect_nothing();
    world.cancel(first);
    world.accept("notifications/cancelled");
    world.finishes(second);
}

#[test]
fn a_health_check_and_a_handshake_go_ahead_and_the_calls_follow_in_the_new_session() {
    let mut world = World::legacy(http().max_http_calls(2));
    let ((_, _long), (_, refused)) = (world.call_out(), world.call_out());
    let waiting = [world.call(), world.call()];
    world.respond(&refused, 400, &[], "");
    let ping = world.expect("ping");
    world.respond(&ping, 404, &[], "");
    world.initialize("s2");
    for call in waiting {
        assert_eq!(world.finishes(call).header("Mcp-Session-Id"), Some("s2"));
    }
}

#[test]
fn a_subscription_neither_waits_nor_takes_a_place() {
    let mut world = World::modern(one_at_a_time());
    let (_, post) = world.call_out();
    let second = world.call();
    world.act(|session, now| session.subscribe(now, Interest::new().tools()));
    world.expect("subscriptions/listen");
    world.answer(&post, done());
    world.finishes(second);
}

#[test]
fn a_stream_that_stays_open_after_its_response_soon_gives_its_place_up() {
    let mut world = World::modern(one_at_a_time());
    let (_, post) = world.call_out();
    world.call();
    world.head(&post, 200, &[SSE]);
    world.say(&post, result(post.id(), done()));
    assert_eq!(world.await_sent("tools/call").1, ms(50));
    assert_eq!(world.open.len(), 1);
}

#[test]
fn over_sse_a_call_needs_its_place_only_until_it_is_accepted() {
    let config = Config::http(URL.parse().unwrap(), HttpTransport::Sse).max_http_calls(1);
    let mut world = World::new(config);
    let calls = [world.call(), world.call()];
    let stream = world.expect("GET");
    world.head(&stream, 200, &[SSE]);
    world.write(&stream, "event: endpoint\ndata: /m\n\n");
    let initialize = world.accept("initialize");
    world.say(&stream, result(initialize.id(), initialized("2024-11-05")));
    world.accept("notifications/initialized");
    assert_eq!(world.sent.len(), 1);
    for (call, post) in calls.map(|call| (call, world.accept("tools/call"))) {
        world.say(&stream, result(post.id(), done()));
        world.ok(call);
    }
}

#[test]
fn a_pipe_has_no_such_limit() {
    let mut world = World::legacy(Config::stdio().max_http_calls(1));
    let calls = [world.call_out(), world.call_out()];
    assert_ne!(calls[0].1.id(), calls[1].1.id());
}
