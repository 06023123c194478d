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
fn behind_a_healthy_server_calls_wait_for_longer_than_their_idle_timeout() {
    let mut world = World::modern(http().max_http_calls(2).idle_timeout(ms(550)));
    let calls = [(); 20].map(|()| world.call());
    for pair in calls.chunks(2) {
        world.wait(ms(100));
        pair.iter().for_each(|&call| drop(world.finishes(call)));
    }
}

#[test]
fn any_answer_to_a_call_ahead_moves_the_queue() {
    let tool = || Request::call_tool("append", json!({})).raw();
    let poke = Request::notification("notifications/poke", ()).raw();
    for (ahead, status) in [(tool(), 500), (tool(), 429), (poke, 202)] {
        let mut world = World::modern(one_at_a_time());
        world.start(ahead);
        let post = world.sent.pop_front().unwrap();
        world.start(tool().idle_timeout(None));
        let last = world.call();
        world.wait(secs(40));
        world.respond(&post, status, &[], "");
        if world.sent[0].what() == "server/discover" {
            world.serve("server/discover", discovered());
        }
        assert_eq!(world.await_end(last), secs(60), "{status}");
        world.failed(last, ErrorKind::Timeout, NotRun, "idle_timeout");
    }
}

#[test]
fn progress_ahead_keeps_a_call_waiting_until_its_total_timeout_or_a_silence() {
    let mut world = World::modern(one_at_a_time());
    let (_, post) = world.call_out();
    let hasty = world.start(Request::call_tool("append", json!({})).total_timeout(secs(150)));
    let patient = world.call();
    world.head(&post, 200, &[SSE]);
    for _ in 0..5 {
        world.wait(secs(40));
        world.say(&post, post.progress());
    }
    world.failed(hasty, ErrorKind::Timeout, NotRun, "total_timeout");
    assert_eq!(world.await_end(patient), secs(60));
    world.failed(patient, ErrorKind::Timeout, NotRun, "idle_timeout");
    world.expect_nothing();
}

#[test]
fn a_call_that_queued_has_its_whole_idle_timeout_once_sent_but_a_cancellation_is_no_progress() {
    let mut world = World::modern(one_at_a_time());
    let [first, second, third] = [(); 3].map(|()| world.call());
    world.wait(secs(50));
    world.cancel(first);
    assert_eq!(world.await_end(third), secs(10));
    world.failed(third, ErrorKind::Timeout, NotRun, "idle_timeout");
    assert_eq!(world.await_end(second), secs(50));
    world.failed(second, ErrorKind::Timeout, MayHaveRun, "idle_timeout");
}

#[test]
fn a_call_that_waited_only_for_the_connection_gets_no_more_time() {
    let mut world = World::new(one_at_a_time());
    let call = world.call();
    world.wait(secs(2));
    world.serve("server/discover", discovered());
    assert_eq!(world.await_end(call), secs(58));
}

/// The only place is held by a call that awaits the answer, with another call waiting behind it.
fn asked_at_the_limit(capabilities: Value) -> (World, Sent, Question) {
    let mut world = World::new(one_at_a_time().offer(Offer::Roots));
    world.connect();
    world.refuse_probe();
    let mut hello = initialized("2025-11-25");
    hello["capabilities"] = capabilities;
    world.shake_hands("s1", hello);
    world.expect("GET");
    world.start(Request::read_resource("file:///a"));
    let post = world.expect("resources/read");
    world.start(Request::read_resource("file:///b"));
    world.head(&post, 200, &[SSE]);
    world.say(&post, request("q", "roots/list", json!({})));
    let question = world.questions().remove(0);
    (world, post, question)
}

#[test]
fn a_call_that_begins_while_a_question_is_open_does_not_wait() {
    let (mut world, post, question) = asked_at_the_limit(json!({}));
    world.works();
    world.tell(&question, json!({"roots": []}));
    world.accept("response");
    world.call();
    world.expect_nothing();
    world.say(&post, result(post.id(), json!({"contents": []})));
    world.end(&post);
    world.expect("resources/read");
}

#[test]
fn nor_do_the_listing_and_the_polls_that_it_needs() {
    let (mut world, ..) =
        asked_at_the_limit(json!({"tasks": {"requests": {"tools": {"call": {}}}}}));
    let call = world.call();
    let tool = json!({"name": "append", "execution": {"taskSupport": "required"}});
    world.serve("tools/list", json!({"tools": [tool]}));
    let task = json!({"taskId": "t", "status": "completed"});
    world.serve("tools/call", json!({"task": task}));
    world.serve("tasks/get", task);
    world.serve("tasks/result", done());
    assert_eq!(world.ok(call), done());
}

#[test]
fn the_listing_that_calls_await_does_not_queue() {
    let mut world = World::new(one_at_a_time());
    let call = world.call();
    world.start(Request::read_resource("file:///slow"));
    world.refuse_probe();
    let mut hello = initialized("2025-11-25");
    hello["capabilities"] = json!({"tasks": {"requests": {"tools": {"call": {}}}}});
    world.shake_hands("s1", hello);
    world.expect("GET");
    let read = world.expect("resources/read");
    world.serve("tools/list", json!({"tools": []}));
    world.answer(&read, json!({"contents": []}));
    world.finishes(call);
}

#[test]
fn a_task_holds_no_place_while_it_asks_and_its_answer_is_first_in_the_queue() {
    let mut world = World::modern(one_at_a_time().offer(Offer::Roots));
    let [_, second, _] = [(); 3].map(|()| world.call());
    let mut task = json!({"resultType": "task", "taskId": "t", "status": "input_required"});
    world.serve("tools/call", task.clone());
    task["inputRequests"] = json!({"k": {"method": "roots/list"}});
    task["resultType"] = "complete".into();
    world.serve("tasks/get", task);
    let question = world.questions().remove(0);
    world.tell(&question, json!({"roots": []}));
    world.finishes(second);
    world.expect("tasks/update");
    world.expect_nothing();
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
