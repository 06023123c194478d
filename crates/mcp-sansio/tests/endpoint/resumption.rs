//! A 2025 stream outlives its connection.

use crate::world::*;

/// Reads what has come, drops the connection, and gives a client that will resume from there.
fn lose(w: &mut World, client: &Client, channel: Channel) -> Client {
    w.read(channel);
    w.hang_up(channel);
    client.with("last-event-id", w.wire(channel).last_event_id.as_ref().unwrap())
}

#[test]
fn the_rest_comes_once_and_nothing_of_anothers() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Http);
    let [(channel, ticket), (_, neighbour)] = [1, 2].map(|id| w.call(&client, id));
    w.progress(ticket, json!({"progress": 1}));
    let resumer = lose(&mut w, &client, channel);
    w.progress(ticket, json!({"progress": 2}));
    w.progress(neighbour, json!({"progress": 9}));
    let resumed = w.bare(&resumer, "GET");
    assert_eq!(w.one(resumed)["params"], json!({"progressToken": 1, "progress": 2}));

    let resumer = lose(&mut w, &client, resumed);
    w.respond(ticket, text("done"));
    let last = w.bare(&resumer, "GET");
    assert_eq!(text_of(&w.one(last)), "done");
    assert!(w.wire(last).has_ended && w.cancelled.is_empty());
    let resumer = lose(&mut w, &client, last);
    let spent = w.bare(&resumer, "GET");
    assert_eq!(w.status(spent), 204);
    w.assert_nothing_is_left();
}

#[test]
fn a_stream_that_is_not_held_fails_its_call() {
    let mut w = World::new(config().key(KEY).unwrap());
    let (client, other) = (w.connect(OLD, Over::Http), w.connect(OLD, Over::Http));
    let (channel, ticket) = w.call(&client, "call");
    w.pass(secs(1));
    let resumer = lose(&mut w, &client, channel);
    w.respond(ticket, text("private"));
    let stranger = other.with("last-event-id", &resumer.headers["last-event-id"]);
    let mut replica = World::replica(config().key(KEY).unwrap(), 2);
    let channel = replica.bare(&resumer, "GET");
    let response = replica.one(channel);
    assert_eq!((&response["id"], code(&response)), (&json!("call"), -32603));

    // Another session may have a request of its own with that id.
    let (refused, resumed) = (w.bare(&stranger, "GET"), w.bare(&resumer, "GET"));
    assert_eq!(w.status(refused), 410);
    assert_eq!(text_of(&w.one(resumed)), "private");
}

#[test]
fn the_server_can_have_its_client_poll() {
    let mut w = World::new(config());
    for (version, polls) in [("2025-06-18", false), (NEW, false), (OLD, true)] {
        let client = w.connect(version, Over::Http);
        let (mut channel, ticket) = w.call(&client, 1);
        assert_eq!(w.act(|it, now| it.disconnect(now, ticket)), polls);
        assert_eq!(w.wire(channel).has_ended, polls);
        if polls {
            let resumer = lose(&mut w, &client, channel);
            channel = w.bare(&resumer, "GET");
        }
        w.respond(ticket, text("done"));
        assert_eq!(text_of(&w.one(channel)), "done");
    }
    w.assert_nothing_is_left();
}

#[test]
fn news_waits_for_its_listener_to_come_back() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Http);
    let stream = w.listen(&client);
    let resumer = lose(&mut w, &client, stream);
    w.announce(Topic::Tools);
    let resumed = w.bare(&resumer, "GET");
    assert_eq!(w.one(resumed)["method"], "notifications/tools/list_changed");

    // Nobody knows what the old stream delivered, so a new one is told that every list has changed.
    let fresh = w.listen(&client);
    assert!(w.wire(resumed).has_ended);
    assert_eq!(w.read(fresh).len(), 3);
    w.assert_nothing_is_left();
}

#[test]
fn a_gap_is_owned_up_to() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Http);
    let (channel, ticket) = w.call(&client, 1);
    w.pass(secs(1));
    w.read(channel);
    let resumer = client.with("last-event-id", w.wire(channel).last_event_id.as_ref().unwrap());
    for step in 0..6 {
        w.progress(ticket, json!({"progress": step, "message": "x".repeat(1 << 20)}));
    }
    w.respond(ticket, text("done"));
    let resumed = w.bare(&resumer, "GET");
    let messages = w.read(resumed);
    assert_eq!(messages[0]["params"]["level"], "warning");
    assert_eq!(text_of(messages.last().unwrap()), "done");
}

#[test]
fn a_lost_stream_whose_id_is_unknown_is_not_taken_for_one_of_news() {
    let mut w = World::new(config().key(KEY).unwrap());
    let client = w.connect(OLD, Over::Http);
    let (channel, _) = w.call(&client, "x".repeat(200));
    w.pass(secs(1));
    let resumer = lose(&mut w, &client, channel);
    let mut replica = World::replica(config().key(KEY).unwrap(), 2);
    let channel = replica.bare(&resumer, "GET");
    assert_eq!(replica.status(channel), 410);
}

#[test]
fn another_replica_does_not_carry_on_a_stream_without_its_subscriptions() {
    let (subscribe, unsubscribe) = ("resources/subscribe", "resources/unsubscribe");
    let cases: [(&[&str], u16); 4] = [
        (&["GET"], 200),
        (&["GET", subscribe], 410),
        (&[subscribe, "GET"], 410),
        (&["GET", subscribe, unsubscribe], 200),
    ];
    for (steps, status) in cases {
        let mut w = World::new(config().key(KEY).unwrap());
        let (client, mut stream) = (w.connect(OLD, Over::Http), None);
        for &step in steps {
            match step {
                "GET" => stream = Some(w.bare(&client, step)),
                _ => _ = w.rpc(&client, step, json!({"uri": "file:///a"})),
            }
        }
        let resumer = lose(&mut w, &client, stream.unwrap());
        let mut replica = World::replica(config().key(KEY).unwrap(), 2);
        let (there, here) = (replica.bare(&resumer, "GET"), w.bare(&resumer, "GET"));
        assert_eq!((replica.status(there), w.status(here)), (status, 200), "{steps:?}");
        let anew = replica.bare(&client, "GET");
        assert_eq!(replica.status(anew), 200);
    }
}
