//! What the simulator, the fuzzers and mutation testing have found, each cut down to its cause.

use crate::world::*;

fn bearer(token: &str) -> Credential {
    Credential::new(&format!("Bearer {token}")).unwrap()
}

fn subscribe(world: &mut World) -> CallId {
    world.act(|session, now| session.subscribe(now, Interest::new().tools()))
}

#[test]
fn a_legacy_task_that_goes_mute_after_its_question_is_answered_times_out() {
    let mut world = World::new(Config::stdio().offer(Offer::Roots).total_timeout(None));
    let call = world.start(Request::await_task("t1"));
    world.refuse_probe();
    world.initialize("");
    world.serve("tasks/get", json!({"taskId": "t1", "status": "input_required"}));
    let fetch = world.expect("tasks/result");
    world.say(&fetch, request(1, "roots/list", json!({})));
    let question = world.questions().remove(0);
    world.tell(&question, json!({"roots": []}));

    assert_eq!(world.await_end(call), secs(60));
    world.failed(call, ErrorKind::Timeout, MayHaveRun, "idle_timeout");
}

#[test]
fn a_notification_follows_only_a_redirect_that_vouches_that_it_did_not_run() {
    for status in [301, 302, 303] {
        let mut world = World::legacy(http());
        let call = world.start(Request::notification("notifications/poke", ()));
        let post = world.expect("notifications/poke");
        world.respond(&post, 307, &[("Location", "/one")], "");
        let post = world.expect("notifications/poke");
        world.respond(&post, status, &[("Location", "/two")], "");
        world.failed(call, ErrorKind::Http, MayHaveRun, "not sent again");
        world.expect_nothing();
    }
}

#[test]
fn an_error_does_not_quote_a_token_or_cookie_that_has_been_replaced_since() {
    let mut world = World::new(http().authorization(true));
    let call = world.call();
    world.authorize(bearer("first-token"));
    let probe = world.expect("server/discover");
    let cookie = ("Set-Cookie", "node=first-cookie");
    world.respond(&probe, 502, &[cookie], "no luck for first-token at first-cookie");
    let initialize = world.expect("initialize");
    world.respond(&initialize, 401, &[("Set-Cookie", "node=second-cookie")], "");
    world.authorize(bearer("second-token"));
    let initialize = world.expect("initialize");
    world.respond(&initialize, 502, &[], "");

    world.failed(call, ErrorKind::Http, NotRun, "no luck for [secret] at [secret]");
}

#[test]
fn a_subscription_counts_once_against_the_limit_on_calls() {
    let mut world = World::modern(Config::stdio().max_calls(3));
    for _ in 0..2 {
        subscribe(&mut world);
        world.expect("subscriptions/listen");
    }
    let (third, post) = world.call_out();
    let fourth = world.call();
    world.failed(fourth, ErrorKind::Limit, NotRun, "max_calls");
    world.answer(&post, done());
    assert_eq!(world.ok(third), done());
}

#[test]
fn a_server_that_keeps_asking_cannot_hold_up_a_close() {
    let config = Config::http(URL.parse().unwrap(), HttpTransport::Sse);
    let mut world = World::new(config.offer(Offer::Roots));
    let call = world.call();
    let events = world.expect("GET");
    world.head(&events, 200, &[SSE]);
    world.write(&events, "event: endpoint\ndata: /messages\n\n");
    let initialize = world.accept("initialize");
    world.say(&events, result(initialize.id(), initialized("2024-11-05")));
    world.accept("notifications/initialized");
    world.accept("tools/call");
    world.cancel(call);
    world.expect("notifications/cancelled");

    let close = world.close();
    world.say(&events, request(1, "ping", json!({})));
    world.say(&events, request(2, "roots/list", json!({})));
    assert_eq!(world.questions(), []);
    assert_eq!(world.await_end(close), secs(2));
}

#[test]
fn a_close_gives_a_last_message_no_longer_than_it_had_anyway() {
    let mut world = World::legacy(http());
    let (call, _) = world.call_out();
    world.cancel(call);
    world.expect("notifications/cancelled");
    world.wait(ms(29_500));
    world.close();
    assert_eq!(world.await_sent("DELETE").1, ms(500));
}

/// A recording replays only for as long as its seed gives the same delays.
#[test]
fn the_delays_of_a_seed_never_change() {
    let mut world = World::modern(http().seed(7));
    subscribe(&mut world);
    let mut listen = world.expect("subscriptions/listen");
    let delays = [(); 8].map(|()| {
        world.head(&listen, 200, &[SSE]);
        world.say(&listen, notification("notifications/subscriptions/acknowledged", json!({})));
        world.end(&listen);
        let waited;
        (listen, waited) = world.await_sent("subscriptions/listen");
        waited.as_micros()
    });
    assert_eq!(delays[3..], [386_437, 578_137, 782_156, 1_194_876, 1_819_652]);
}

#[test]
fn an_error_in_the_reply_to_a_message_that_nobody_waits_for_ends_no_other_call() {
    let mut world = World::legacy(http());
    let (bystander, beside) = world.call_out();
    let (call, _) = world.call_out();
    world.cancel(call);
    let cancellation = world.expect("notifications/cancelled");
    world.respond(&cancellation, 200, &[JSON], error(beside.id(), -32603, "no"));
    world.answer(&beside, done());
    assert_eq!(world.ok(bystander), done());
}

#[test]
fn a_process_that_hangs_after_some_progress_costs_one_call() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    world.say(&sent, sent.progress());
    world.await_end(call);
    world.expect("notifications/cancelled");

    let next = world.call();
    world.expect("ping");
    world.wait_until(secs(60), |world| world.launches() == 2);
    world.sent.retain(|sent| sent.channel == world.pipe);
    world.initialize("");
    world.finishes(next);
}

#[test]
fn a_probe_that_is_refused_under_a_number_never_sent_falls_back_at_once() {
    for id in [0, 2] {
        let mut world = World::new(Config::stdio());
        world.connect();
        let probe = world.expect("server/discover");
        world.say(&probe, error(id, -32600, "not initialized"));
        world.expect("initialize");
    }
}

#[test]
fn only_the_latest_256_requests_that_nobody_waits_for_are_remembered() {
    let mut world = World::legacy(Config::stdio());
    let interest = (0..257).fold(Interest::new(), |all, n| all.resource(format!("file:///{n}")));
    let subscription = world.act(|session, now| session.subscribe(now, interest));
    (0..257).for_each(|_| drop(world.serve("resources/subscribe", json!({}))));
    world.cancel(subscription);

    let oldest = world.expect("resources/unsubscribe");
    (0..256).for_each(|_| drop(world.serve("resources/unsubscribe", json!({}))));
    assert!(!world.noted("stray"));
    world.answer(&oldest, json!({}));
    assert!(world.noted("stray"));
}

#[test]
fn debug_counts_the_calls_under_way() {
    let mut world = World::modern(Config::stdio());
    let _calls = [world.call(), world.call()];
    assert_eq!(format!("{:?}", world.session), "Session { state: Connected, calls: 2, .. }");
}

#[test]
fn an_error_that_names_no_call_is_not_laid_on_one_that_has_not_left() {
    let mut world = World::legacy(Config::stdio());
    world.responsive = false;
    let (_, first) = world.call_out();
    let queued = world.call();
    world.say(&first, error(Value::Null, -32603, "no"));
    world.wait(secs(3));
    world.input(Input::written(world.pipe));
    assert_eq!(world.sent.is_empty(), !world.is_pending(queued), "it is sent, or it has ended");
}

#[test]
fn an_error_that_names_no_call_does_not_vouch_that_one_did_not_run() {
    let mut world = World::modern(Config::stdio());
    let (call, sent) = world.call_out();
    world.say(&sent, error(Value::Null, -32022, "no"));
    world.await_end(call);
    world.failed(call, ErrorKind::Unsupported, MayHaveRun, "-32022");
}

#[test]
fn a_404_whose_body_is_cut_short_still_means_a_dead_session() {
    let mut world = World::legacy(http());
    let (call, post) = world.call_out();
    world.respond(&post, 404, &[JSON], r#"{"jsonrpc":"2.0","id":"server-error","error":{"#);
    world.initialize("s2");
    world.finishes(call);
}

#[test]
fn a_process_that_always_exits_as_its_handshake_ends_is_not_relaunched_for_ever() {
    let config = Config::stdio().versions(Version::V2025_11_25..=Version::V2025_11_25);
    let mut world = World::new(config);
    let (connect, call) = (world.connect(), world.call());
    for _ in 0..2 {
        let (initialize, _) = world.await_sent("initialize");
        world.responsive = false;
        world.answer(&initialize, initialized("2025-11-25"));
        world.expect("notifications/initialized");
        world.exit("");
        world.responsive = true;
        world.input(Input::written(world.pipe));
    }
    assert!(!world.is_pending(connect));
    world.failed(call, ErrorKind::ConnectionClosed, NotRun, "exited");
    assert_eq!(world.launches(), 2);
}

#[test]
fn progress_takes_back_the_alarm_of_an_error_that_was_guessed_to_be_the_calls() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    world.say(&sent, error(Value::Null, -32700, "Parse error"));
    let guess = world.session.poll_timeout();

    world.say(&sent, sent.progress());
    let idle_limit = Some(world.now + secs(60));
    assert!(guess < idle_limit, "{guess:?}");
    assert_eq!(world.session.poll_timeout(), idle_limit);
    assert!(world.is_pending(call));
}
