//! The end of a pipe's input, and the end of the server.

use crate::world::*;

#[test]
fn at_the_end_of_input_what_is_owed_still_leaves() {
    for version in [OLD, NEW] {
        let mut w = World::new(config());
        let client = w.connect(version, Over::Pipe);
        let pipe = w.listen(&client);
        let [(_, quick), (_, slow)] = [1, 2].map(|id| w.call(&client, id));
        w.input(Input::data(pipe, client.request(3, "tools/list", json!({})).to_string()));
        w.input(Input::ended(pipe));
        w.respond(quick, text("done"));
        w.pass(secs(4));
        let ids = Vec::from_iter(w.read(pipe).into_iter().map(|it| it["id"].clone()));
        assert_eq!(
            Value::from(ids),
            if version == NEW { json!([3, "news", 1, 2]) } else { json!([3, 1, 2]) }
        );
        assert!(w.wire(pipe).has_ended && w.cancelled == [slow]);
        w.assert_nothing_is_left();
    }
}

#[test]
fn work_has_its_grace_and_nothing_new_is_run() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let [listener, first, second] = [(); 3].map(|()| w.connect(version, over));
        let (stream, quick, slow) = (w.listen(&listener), w.call(&first, 1), w.call(&second, 1));
        w.act(Endpoint::shutdown);
        assert!(w.wire(stream).has_ended);
        if version == NEW {
            assert_eq!(w.one(stream)["result"]["_meta"][SUBSCRIPTION], "news");
        }
        assert_eq!(code(&w.rpc(&first, "tools/call", json!({"name": "work"}))), -32603);
        w.pass(secs(3));
        w.respond(quick.1, text("done"));
        assert_eq!(text_of(&w.one(quick.0)), "done");
        assert!(!w.endpoint.is_closed());
        w.pass(secs(1));
        assert_eq!(code(&w.one(slow.0)), -32603);
        assert!(w.endpoint.is_closed() && w.cancelled == [slow.1] && w.requests.is_empty());
    }
}

#[test]
fn an_open_question_does_not_hold_it_up() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Http);
    let (channel, ticket) = w.call(&client, 1);
    w.respond(ticket, Outcome::Ask(form("a")));
    w.act(Endpoint::shutdown);
    assert_eq!(code(w.read(channel).last().unwrap()), -32603);
    assert!(w.endpoint.is_closed());
}

#[test]
fn a_finished_reply_leaves_whole_unless_its_reader_has_stopped() {
    for (over, reads) in
        [(Over::Pipe, true), (Over::Pipe, false), (Over::Http, true), (Over::Http, false)]
    {
        let mut w = World::new(config());
        let (client, large) = (w.connect(NEW, over), "x".repeat(1 << 20));
        let (channel, ticket) = w.call(&client, 1);
        w.wire(channel).is_stalled = true;
        w.respond(ticket, text(&large));
        w.act(Endpoint::shutdown);
        w.pass(secs(5));
        if reads {
            w.unstall(channel);
            assert_eq!(text_of(&w.one(channel)), large);
        }
        w.pass(secs(1));
        assert!(w.endpoint.is_closed() && w.wire(channel).is_aborted != reads);
    }
}

#[test]
fn a_client_that_keeps_talking_cant_keep_the_server_up() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Pipe);
    let pipe = client.pipe.unwrap();
    w.wire(pipe).is_stalled = true;
    w.send(&client, "ping", json!({}));
    w.endpoint.shutdown(w.now);
    for _ in 0..10 {
        w.send(&client, "ping", json!({}));
        w.endpoint.handle_input(w.now, Input::written(pipe));
        while w.endpoint.poll_action().is_some() {}
        w.now += secs(1);
    }
    assert!(w.endpoint.is_closed());
}
