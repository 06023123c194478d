//! Every call ends by its deadline, and says truly whether it can have run.

use crate::world::*;

#[test]
fn progress_holds_off_the_idle_limit_but_not_the_total() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    while world.is_pending(call) {
        world.say(&sent, sent.progress());
        world.wait_until(secs(59), |world| !world.is_pending(call));
    }
    assert_eq!(world.now - Instant::ZERO, secs(30 * 60));
    world.failed(call, ErrorKind::Timeout, MayHaveRun, "total_timeout");
    assert!(world.notifications().iter().all(|progress| progress.call() == Some(call)));
    assert_eq!(world.expect("notifications/cancelled").body["params"]["requestId"], sent.id());
}

#[test]
fn keep_alives_and_logs_are_not_progress() {
    let mut world = World::modern(http());
    let (call, post) = world.call_out();
    world.head(&post, 200, &[SSE]);
    for _ in 0..6 {
        world.write(&post, ": keep-alive\n\nevent: ping\ndata: {}\n\n");
        world
            .say(&post, notification("notifications/message", json!({"level": "info", "data": 1})));
        world.wait(secs(10));
    }
    world.failed(
        call,
        ErrorKind::Timeout,
        MayHaveRun,
        "tools/call timed out after 60s without progress",
    );
    assert!(
        world.notifications().iter().all(|log| log.call() == Some(call)),
        "logs on its stream are its own"
    );
}

#[test]
fn a_call_can_have_limits_of_its_own() {
    let mut world = World::legacy(Config::stdio());
    let short = world.start(Request::ping().idle_timeout(secs(1)));
    let total = world.start(Request::ping().idle_timeout(None).total_timeout(secs(100)));
    let endless = world.start(Request::ping().idle_timeout(None).total_timeout(None));
    assert_eq!((world.await_end(short), world.await_end(total)), (secs(1), secs(99)));
    assert!(world.is_pending(endless) && world.session.poll_timeout().is_none());
}

#[test]
fn a_call_that_ends_while_queued_is_never_sent() {
    let mut world = World::legacy(Config::stdio());
    world.responsive = false;
    let (stuck, sent) = world.call_out();
    let timed_out = world.start(Request::call_tool("append", json!({})).idle_timeout(secs(1)));
    let cancelled = world.call();
    world.cancel(cancelled);
    world.wait(secs(1));
    world.failed(timed_out, ErrorKind::Timeout, NotRun, "timed out");
    world.failed(cancelled, ErrorKind::Cancelled, NotRun, "cancelled");

    world.input(Input::written(sent.channel));
    world.expect_nothing();
    assert!(world.is_pending(stuck));
}

#[test]
fn a_call_that_ends_before_its_action_is_polled_is_never_sent() {
    for config in [Config::stdio(), http()] {
        let mut world = World::legacy(config);
        let call = world.act(|session, now| {
            let call = session.request(now, Request::ping());
            session.handle_timeout(now + secs(60));
            call
        });
        world.failed(call, ErrorKind::Timeout, NotRun, "timed out");
        world.expect_nothing();
    }
}

#[test]
fn a_response_at_hand_beats_the_deadline_and_time_never_runs_back() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    world.now += secs(61);
    world.answer(&sent, done());
    assert_eq!(world.ok(call), done());

    world.session.request(Instant::ZERO, Request::ping());
    assert_eq!(world.session.poll_timeout(), Some(world.now + secs(60)));
}

#[test]
fn cancelling_tells_the_server_in_its_own_way() {
    let worlds = [
        World::legacy(http()),
        World::legacy(Config::stdio()),
        World::modern(Config::stdio()),
        World::modern(http()),
    ];
    for (mut world, by_notification) in worlds.into_iter().zip([true, true, true, false]) {
        let (call, sent) = world.call_out();
        world.cancel(call);
        world.cancel(call);
        world.failed(call, ErrorKind::Cancelled, MayHaveRun, "cancelled");
        if by_notification {
            assert_eq!(
                world.accept("notifications/cancelled").body["params"]["requestId"],
                sent.id()
            );
        }
        assert_eq!(world.open.contains(&sent.channel), sent.http.is_none());
        world.works();
    }
}

#[test]
fn a_reply_is_read_to_its_end_for_a_moment_so_that_its_connection_can_be_reused() {
    let mut world = World::modern(http());
    let (call, post) = world.call_out();
    world.head(&post, 200, &[SSE]);
    world.say(&post, result(post.id(), done()));
    world.ok(call);
    assert_eq!(world.wait_until(secs(9), |world| world.open.is_empty()), secs(1));
}

#[test]
fn a_notification_ends_once_it_is_delivered() {
    let mut world = World::legacy(http());
    let call = world.start(Request::roots_changed());
    assert!(world.is_pending(call));
    assert_eq!(world.accept("notifications/roots/list_changed").id(), Value::Null);
    world.ok(call);
}

#[test]
fn the_server_s_time_is_not_spent_by_connecting_or_asking_nor_extended_by_progress() {
    let mut world = World::new(Config::stdio().offer(Offer::Roots).server_timeout(secs(10)));
    let call = world.call();
    world.refuse_probe();
    world.wait(secs(20));
    world.initialize("");
    let sent = world.expect("tools/call");
    world.wait(secs(3));
    world.say(&sent, request("q", "roots/list", json!({})));
    let question = world.questions().remove(0);
    world.wait(secs(500));
    world.tell(&question, json!({"roots": []}));
    world.expect("response");
    world.wait(secs(4));
    world.say(&sent, sent.progress());
    assert_eq!(world.await_end(call), secs(3));
    let error = world.failed(call, ErrorKind::Timeout, MayHaveRun, "after 10s at the server");
    assert_eq!(error.remedy().unwrap().method(), "Config::server_timeout");
    world.expect("notifications/cancelled");
}

#[test]
fn the_server_s_time_adds_up_over_input_rounds_and_a_request_can_set_its_own() {
    let mut world = World::modern(http().offer(Offer::Roots).server_timeout(secs(1)));
    let call = world.start(Request::call_tool("append", ()).server_timeout(secs(10)));
    world.wait(secs(6));
    let requests = json!({"k": {"method": "roots/list"}});
    world.serve("tools/call", json!({"resultType": "input_required", "inputRequests": requests}));
    let question = world.questions().remove(0);
    world.wait(secs(500));
    world.tell(&question, json!({"roots": []}));
    assert_eq!(world.await_end(call), secs(4));

    let unlimited = world.start(Request::call_tool("append", ()).server_timeout(None));
    assert_eq!(world.await_end(unlimited), secs(60));
}

#[test]
fn the_server_s_time_is_no_limit_to_a_subscription() {
    let mut world = World::modern(Config::stdio().server_timeout(secs(1)));
    world.subscribe(Interest::new().tools());
    let listen = world.expect("subscriptions/listen");
    let agreed = json!({"notifications": {"toolsListChanged": true}});
    world.say(&listen, notification("notifications/subscriptions/acknowledged", agreed));
    world.wait(secs(3600));
    world.expect_nothing();
}

#[test]
fn the_server_s_time_is_not_spent_between_one_request_and_the_next() {
    let mut world = World::legacy(http().server_timeout(secs(10)));
    let (call, sent) = world.call_out();
    world.wait(secs(1));
    world.respond(&sent, 404, &[], "");
    world.wait(secs(20));
    world.initialize("s2");
    assert_eq!(world.await_end(call), secs(9));
}

#[test]
fn the_server_s_time_runs_on_between_the_polls_of_a_task() {
    let mut world = World::modern(Config::stdio().server_timeout(secs(10)));
    let call = world.call();
    let task =
        json!({"resultType": "task", "taskId": "t", "status": "working", "pollIntervalMs": 90_000});
    world.serve("tools/call", task);
    assert_eq!(world.await_end(call), secs(10));
    world.expect("tasks/cancel");
}
