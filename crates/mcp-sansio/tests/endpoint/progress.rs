//! Progress and logs go to a client that wants them, as far as it keeps up.

use crate::world::*;

fn log(w: &mut World, ticket: Ticket, level: &str, data: &str) -> bool {
    w.act(|it, now| it.log(now, ticket, &typed(json!({"level": level, "data": data}))))
}

/// A call whose client wants logs from this level on.
fn logged(w: &mut World, client: &Client, level: &str) -> (Channel, Ticket) {
    let mut params = json!({"name": "work"});
    if client.version == NEW {
        params["_meta"] = json!({"io.modelcontextprotocol/logLevel": level});
    } else {
        assert_eq!(w.rpc(client, "logging/setLevel", json!({"level": level}))["result"], json!({}));
    }
    (w.send(client, "tools/call", params), w.request().ticket())
}

#[test]
fn progress_needs_a_token_and_only_rises() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let client = w.connect(version, over);
        let (channel, ticket) = w.call(&client, "token");
        assert_eq!(
            [0, 0, 2, 1].map(|it| w.progress(ticket, json!({"progress": it}))),
            [true, false, true, false]
        );
        w.respond(ticket, text("done"));
        assert!(!w.progress(ticket, json!({"progress": 3})));
        let [_, second, response] = w.read(channel).try_into().unwrap();
        assert_eq!(
            (&second["params"], text_of(&response)),
            (&json!({"progressToken": "token", "progress": 2}), "done")
        );
        let (_, ticket) = logged(&mut w, &client, "info");
        assert!(!w.progress(ticket, json!({"progress": 1})));
    }
}

#[test]
fn logs_keep_to_the_level_that_was_asked_for() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let client = w.connect(version, over);
        let (_, ticket) = w.call(&client, 1);
        assert_eq!(
            ["debug", "info"].map(|it| log(&mut w, ticket, it, "")),
            [false, version == OLD]
        );
        w.wires.values_mut().for_each(|wire| wire.unread.clear());
        let (channel, ticket) = logged(&mut w, &client, "error");
        assert_eq!(["warning", "error"].map(|it| log(&mut w, ticket, it, it)), [false, true]);
        assert_eq!(w.one(channel)["params"], json!({"level": "error", "data": "error"}));
    }
}

#[test]
fn a_slow_reader_is_told_what_it_missed_and_gets_its_result() {
    for ((version, over), level) in EVERYWHERE.into_iter().zip(["info", "error", "error", "info"]) {
        let mut w = World::new(config());
        let client = w.connect(version, over);
        let (channel, ticket) = logged(&mut w, &client, level);
        w.wire(channel).is_stalled = true;
        let sent = (0..10).filter(|_| log(&mut w, ticket, "alert", &"x".repeat(1 << 20))).count();
        assert!(sent == 2 && !w.endpoint.has_room(ticket));
        w.respond(ticket, text("done"));
        w.unstall(channel);
        let [_, _, notice, response] = w.read(channel).try_into().unwrap();
        assert!(notice["params"]["data"].as_str().unwrap().starts_with("8 log messages"));
        assert_eq!(notice["params"]["level"], if level == "info" { "warning" } else { level });
        assert_eq!(text_of(&response), "done");
    }
}

#[test]
fn a_server_that_declares_no_logging_sends_no_logs() {
    let mut w = World::new(config().capabilities(typed(json!({"tools": {}}))));
    let client = w.connect(OLD, Over::Pipe);
    let (_, ticket) = w.call(&client, 1);
    assert!(!log(&mut w, ticket, "alert", ""));
}
