//! Subscriptions, and the streams that carry them.

use crate::world::*;

fn tools_changed() -> Value {
    notification("notifications/tools/list_changed", json!({}))
}

/// Takes a `subscriptions/listen` and grants what it asks for.
fn acknowledge(world: &mut World) -> Sent {
    let (listen, _) = world.await_sent("subscriptions/listen");
    world.head(&listen, 200, &[SSE]);
    let params = json!({
        "_meta": {"io.modelcontextprotocol/subscriptionId": listen.id()},
        "notifications": listen.body["params"]["notifications"],
    });
    world.say(&listen, notification("notifications/subscriptions/acknowledged", params));
    listen
}

#[test]
fn the_get_stream_never_delays_a_call_or_ends_the_session() {
    for status in [None, Some(200), Some(400), Some(401), Some(404), Some(405), Some(500)] {
        let (mut world, get) = World::listening(http());
        status.into_iter().for_each(|status| world.respond(&get, status, &[], ""));
        assert_eq!(world.works().header("Mcp-Session-Id"), Some("s1"));
        assert_eq!(world.session.state(), &State::Connected);
        world.wait(secs(1));
        assert_eq!(
            world.sent.iter().filter(|sent| sent.what() == "GET").count(),
            usize::from(status == Some(500)),
            "only a passing fault is tried again"
        );
    }
}

#[test]
fn a_stream_that_only_ever_closes_empty_tells_its_subscriber_and_stops_asking() {
    let (mut world, mut get) = World::listening(http().max_reconnects(3));
    let subscription = world.subscribe(Interest::new().tools());
    world.open_stream(&get);
    for _ in 0..3 {
        world.respond(&get, 200, &[SSE], "id: 1\ndata:\n\n");
        get = world.await_sent("GET").0;
        assert_eq!(get.header("Last-Event-ID"), Some("1"));
    }
    world.respond(&get, 200, &[SSE], "");
    world.ok(subscription);
    assert!(
        matches!(&world.changes()[..], [Change::Interrupted(error)] if error.to_string().contains("max_reconnects"))
    );
    world.wait(secs(3600));
    world.expect_nothing();

    world.works();
    let get = world.expect("GET");
    world.head(&get, 200, &[SSE]);
    world.say(&get, tools_changed());
    assert_eq!(world.changes(), [Change::Missed, Change::Tools], "the next good call restarts it");
}

#[test]
fn the_same_holds_for_a_listen_request() {
    let mut world = World::modern(http().max_reconnects(2));
    let subscription = world.subscribe(Interest::new().tools());
    for _ in 0..3 {
        let listen = acknowledge(&mut world);
        world.end(&listen);
    }
    world.ok(subscription);
    assert!(matches!(
        world.changes()[..],
        [Change::Missed, Change::Missed, Change::Interrupted(_)]
    ));
    world.wait(secs(3600));
    world.expect_nothing();

    world.works();
    acknowledge(&mut world);
    assert_eq!(world.changes(), [Change::Missed]);
}

#[test]
fn the_back_off_resets_on_a_real_message_or_on_uptime() {
    let (mut world, mut get) = World::listening(http().max_reconnects(1));
    world.open_stream(&get);
    for round in 0..6 {
        world.head(&get, 200, &[SSE]);
        if round % 2 == 0 {
            world.say(&get, tools_changed())
        } else {
            world.wait(secs(10))
        }
        world.end(&get);
        get = world.await_sent("GET").0;
    }
    world.respond(&get, 200, &[SSE], "");
    assert_eq!(world.session.poll_timeout(), None);
}

#[test]
fn a_subscriber_waits_briefly_for_the_stream_and_hears_if_there_is_none() {
    let (mut world, _) = World::listening(http());
    let subscription = world.subscribe(Interest::new().tools());
    assert_eq!(world.await_end(subscription), secs(1));

    let mut world = World::legacy(http());
    world.subscribe(Interest::new().tools());
    assert!(
        matches!(&world.changes()[..], [Change::Interrupted(error)] if error.status() == Some(405))
    );
    world.works();
    world.expect_nothing();
}

#[test]
fn legacy_resources_are_subscribed_restored_and_unsubscribed() {
    let mut world = World::legacy(Config::stdio());
    let [first, second] = [(); 2].map(|()| world.subscribe(Interest::new().resource("file:///a")));
    let sent = world.serve("resources/subscribe", json!({}));
    world.serve("resources/subscribe", json!({}));
    world.cancel(second);
    world.expect_nothing();
    for uri in ["file:///a", "file:///a/part", "file:///another"] {
        world.say(&sent, notification("notifications/resources/updated", json!({"uri": uri})));
    }
    world.say(&sent, tools_changed());
    assert_eq!(
        world.changes(),
        ["file:///a", "file:///a/part"].map(|uri| Change::Resource(uri.into()))
    );

    world.exit("");
    world.wait(ms(250));
    world.initialize("");
    assert_eq!(
        world.serve("resources/subscribe", json!({})).body["params"],
        json!({"uri": "file:///a"})
    );
    assert_eq!(world.changes(), [Change::Missed]);
    world.cancel(first);
    world.expect("resources/unsubscribe");
}

#[test]
fn a_restarted_server_is_noticed_by_its_stream_alone() {
    let (mut world, get) = World::listening(http());
    world.subscribe(Interest::new().tools());
    world.open_stream(&get);
    world.end(&get);
    for what in ["GET", "ping"] {
        let (sent, _) = world.await_sent(what);
        world.respond(&sent, 404, &[], "");
    }
    world.shake_hands("s2", initialized("2025-11-25"));
    let get = world.expect("GET");
    world.head(&get, 200, &[SSE]);
    assert_eq!(world.changes().last(), Some(&Change::Missed));
}

#[test]
fn listen_requests_on_one_pipe_are_told_apart_and_have_no_deadline() {
    let mut world = World::modern(Config::stdio());
    let first = world.subscribe(Interest::new().tools().resource("a:b"));
    let listen = acknowledge(&mut world);
    assert_eq!(
        listen.body["params"]["notifications"],
        json!({"toolsListChanged": true, "resourceSubscriptions": ["a:b"]})
    );
    world.subscribe(Interest::new().tools());
    acknowledge(&mut world);
    assert_eq!(world.session.poll_timeout(), None);

    let tag = json!({"_meta": {"io.modelcontextprotocol/subscriptionId": listen.id()}});
    world.say(&listen, notification("notifications/tools/list_changed", tag));
    assert_eq!(
        world.take(|event| matches!(event, Event::Changed(..)).then(|| event.clone())),
        [Event::Changed(first, Change::Tools)]
    );
    world.cancel(first);
    assert_eq!(world.expect("notifications/cancelled").body["params"]["requestId"], listen.id());
}

#[test]
fn a_subscription_that_the_server_cannot_serve_says_so() {
    let mut world = World::legacy(Config::stdio());
    let prompts = world.subscribe(Interest::new().prompts());
    world.failed(prompts, ErrorKind::Unsupported, NotRun, "offers none");
    let nothing = world.subscribe(Interest::new());
    world.failed(nothing, ErrorKind::InvalidInput, NotRun, "nothing");

    let mut world = World::modern(Config::stdio());
    let subscription = world.subscribe(Interest::new().prompts());
    let listen = world.expect("subscriptions/listen");
    world.say(
        &listen,
        notification("notifications/subscriptions/acknowledged", json!({"notifications": {}})),
    );
    world.failed(subscription, ErrorKind::Unsupported, MayHaveRun, "offers none");
}

#[test]
fn a_subscriber_does_not_wait_for_a_stream_that_is_failing() {
    let (mut world, get) = World::listening(http());
    let subscription = world.subscribe(Interest::new().tools());
    world.respond(&get, 500, &[], "");
    world.ok(subscription);
    let (get, _) = world.await_sent("GET");
    world.head(&get, 200, &[SSE]);
    assert_eq!(world.changes(), [Change::Missed]);
}

/// What a subscriber is told by a server of either era that goes by these capabilities.
fn outcome(
    is_modern: bool,
    capabilities: &Value,
    interest: Interest,
) -> Result<Vec<Change>, ErrorKind> {
    let mut world = World::new(Config::stdio());
    let subscription = world.subscribe(interest);
    let has = |list: &str, flag: &str| capabilities[list][flag] == true;
    if is_modern {
        world.serve("server/discover", json!({"capabilities": capabilities}));
        let listen = world.expect("subscriptions/listen");
        let mut granted = listen.body["params"]["notifications"].clone();
        granted.as_object_mut().unwrap().retain(|key, _| match key.strip_suffix("ListChanged") {
            Some(list) => has(list, "listChanged"),
            None => has("resources", "subscribe"),
        });
        let params = json!({"notifications": granted});
        world.say(&listen, notification("notifications/subscriptions/acknowledged", params));
    } else {
        world.refuse_probe();
        world.shake_hands(
            "",
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities}),
        );
        if let Some(sent) = world.sent.pop_front() {
            match has("resources", "subscribe") {
                true => world.answer(&sent, json!({})),
                false => world.reply(&sent, error(sent.id(), -32601, "Method not found")),
            }
        }
    }
    let ended = world.take(|event| match event {
        Event::Completed(call, outcome) if *call == subscription => Some(outcome.clone()),
        _ => None,
    });
    ended[0].clone().map(|_| world.changes()).map_err(|error| error.kind())
}

#[test]
fn the_same_capabilities_give_the_same_outcome_in_both_eras() {
    let refused =
        |parts: &[Change]| Ok(parts.iter().map(|it| Change::Refused(it.clone().into())).collect());
    let (both, note) = (Interest::new().tools().resource("a:b"), Change::Resource("a:b".into()));
    let (changes, updates) = (json!({"listChanged": true}), json!({"subscribe": true}));
    for (capabilities, interest, expected) in [
        (json!({"tools": changes, "resources": updates}), both.clone(), refused(&[])),
        (
            json!({"tools": changes, "resources": {}}),
            both.clone(),
            refused(std::slice::from_ref(&note)),
        ),
        (json!({"resources": updates}), both.clone(), refused(&[Change::Tools])),
        (json!({"tools": {}}), both.clone(), refused(&[Change::Tools, note])),
        (json!({"tools": {}}), Interest::new().tools(), refused(&[Change::Tools])),
        (json!({"resources": {}}), both, Err(ErrorKind::Unsupported)),
        (json!({"tools": changes}), Interest::new().prompts(), Err(ErrorKind::Unsupported)),
    ] {
        for is_modern in [false, true] {
            assert_eq!(
                outcome(is_modern, &capabilities, interest.clone()),
                expected,
                "{capabilities}"
            );
        }
    }
}
