//! A peer that takes too much is refused, and costs no other.

use crate::world::*;

#[test]
fn calls_are_capped_for_each_principal_and_for_all() {
    let mut w = World::new(config().protect(Protection::keys()).max_peer_calls(2).max_calls(3));
    let call = |w: &mut World, user| {
        let channel = w.send(&Client::new(NEW).of(user), "tools/call", json!({"name": "work"}));
        w.wire(channel).status()
    };
    assert_eq!(
        ["ann", "ann", "ann", "bob", "bob"].map(|it| call(&mut w, it)),
        [None, None, Some(429), None, Some(503)]
    );
    let ticket = w.request().ticket();
    w.respond(ticket, text("done"));
    assert_eq!(call(&mut w, "ann"), None);
    w.assert_nothing_is_left();
}

#[test]
fn a_huge_id_counts_as_much_as_huge_parameters() {
    let (mut w, client) = (World::new(config()), Client::new(NEW));
    let small = client.request(0, "tools/call", json!({"name": "work"}));
    let large =
        small.to_string().replace(r#""id":0"#, &format!(r#""id":"{}""#, "x".repeat(15 << 20)));
    let channels = [(); 19].map(|()| w.post_text(&client, &small, large.clone()));
    assert_eq!((w.requests.len(), w.status(channels[18])), (18, 503));
    w.post(&client, &small);
    assert_eq!(w.requests.len(), 19);
}

#[test]
fn a_small_request_does_not_keep_its_padding() {
    let (mut w, client) = (World::new(config()), Client::new(NEW));
    let message = client.request(1, "tools/call", json!({"name": "work"}));
    let body = bytes::Bytes::from(message.to_string() + &" ".repeat(1 << 20));
    let channel = w.act(|it, now| it.open_http(now, client.head("POST", "/", &message)));
    w.input(Input::data(channel, body.clone()));
    w.input(Input::ended(channel));
    assert!(w.requests.len() == 1 && body.is_unique());
}

#[test]
fn a_line_that_is_too_long_is_refused_once_under_its_id() {
    let mut w = World::new(config().max_message_bytes(1000));
    let client = w.connect(OLD, Over::Pipe);
    let params = format!(r#"{{"name":"{}"}}"#, "x".repeat(5000));
    for line in [
        format!(r#"{{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{params}}}"#),
        format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":5}}"#),
    ] {
        let pipe = w.post_text(&client, &Value::Null, line);
        let response = w.one(pipe);
        assert_eq!((&response["id"], code(&response)), (&json!(5), -32600));
    }
    assert_eq!(w.rpc(&client, "ping", json!({}))["result"], json!({}));
}

#[test]
fn a_pipe_that_is_not_read_is_not_read_from() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Pipe);
    let [(pipe, first), (_, second)] = [1, 2].map(|id| w.call(&client, id));
    w.wire(pipe).is_stalled = true;
    w.respond(first, text(&"x".repeat(17 << 20)));
    assert!(!w.endpoint.wants_input(pipe));
    w.input(Input::data(pipe, vec![b' '; 17 << 20]));
    assert!(w.wire(pipe).is_aborted && w.cancelled == [second]);
    w.assert_nothing_is_left();
}

#[test]
fn answers_count_too() {
    let mut w = World::new(config());
    let (client, large) = (w.connect(OLD, Over::Http), "x".repeat(15 << 20));
    let calls = [(); 10].map(|()| w.call(&client, 1));
    for (channel, ticket) in calls {
        w.respond(ticket, Outcome::Ask(form("a")));
        let id = &w.one(channel)["id"];
        w.post_text(
            &client,
            &Value::Null,
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"a":"{large}"}}}}"#),
        );
    }
    assert_eq!((w.requests.len(), code(&w.one(calls[9].0))), (9, -32603));
    w.assert_nothing_is_left();
}

#[test]
fn one_clients_large_requests_leave_room_for_anothers() {
    let mut w = World::new(config());
    let (greedy, other) = (w.connect(OLD, Over::Http), w.connect(OLD, Over::Http));
    let call = greedy.request(1, "tools/call", json!({"name": "work", "pad": "@"}));
    let large = call.to_string().replace('@', &"x".repeat(15 << 20));
    let channels = [(); 10].map(|()| w.post_text(&greedy, &call, large.clone()));
    assert_eq!((w.requests.len(), w.status(channels[9])), (9, 429));
    w.post_text(&other, &call, large);
    assert_eq!(w.requests.len(), 10);
    w.assert_nothing_is_left();
}

#[test]
fn the_more_is_unread_the_shorter_a_reader_may_pause() {
    let (mut w, client, large) =
        (World::new(config()), Client::new(NEW), text(&"x".repeat(12 << 20)));
    let channels = [(); 4].map(|()| {
        let (channel, ticket) = w.call(&client, 1);
        w.wire(channel).is_stalled = true;
        w.respond(ticket, large.clone());
        w.pass(secs(1));
        channel
    });
    assert_eq!(channels.map(|it| w.wire(it).is_aborted), [false; 4]);
    w.pass(secs(10));
    assert_eq!(channels.map(|it| w.wire(it).is_aborted), [true, true, false, false]);
    w.unstall(channels[3]);
    assert!(w.wire(channels[3]).has_ended);
    w.assert_nothing_is_left();
}
