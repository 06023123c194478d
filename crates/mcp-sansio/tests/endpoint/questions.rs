//! One handler asks its questions of any revision.

use crate::world::*;

/// Plays the client's part in a round of one question, and gives the channel of what follows.
fn round(w: &mut World, client: &Client, channel: Channel, key: &str) -> Channel {
    let (message, answer) = (w.one(channel), json!({"action": "accept", "content": {"for": key}}));
    if client.version != NEW {
        assert_eq!(
            (&message["method"], &message["params"]["message"]),
            (&json!("elicitation/create"), &json!(key))
        );
        w.answer(client, &message, answer);
        return channel;
    }
    let result = &message["result"];
    assert_eq!(result["resultType"], "input_required");
    assert_eq!(result["inputRequests"][key]["method"], "elicitation/create");
    let params = json!({"name": "work", "requestState": result["requestState"], "inputResponses": {key: answer}});
    w.send(client, "tools/call", params)
}

#[test]
fn answers_and_state_last_through_the_rounds() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let client = w.connect(version, over);
        let (channel, first) = w.call(&client, 1);
        w.respond(first, Outcome::Ask(form("a").state(Json::encode(&7).unwrap())));
        let channel = round(&mut w, &client, channel, "a");
        let second = w.request().ticket();
        w.respond(first, text("stale"));
        w.respond(second, Outcome::Ask(form("b")));
        let channel = round(&mut w, &client, channel, "b");
        let third = w.request();
        assert_eq!(third.state().map(value), Some(json!(7)));
        for key in ["a", "b"] {
            assert_eq!(value(third.answer(key).unwrap())["content"]["for"], key);
        }
        w.respond(third.ticket(), text("done"));
        assert_eq!(text_of(&w.one(channel)), "done");
        w.assert_nothing_is_left();
    }
}

#[test]
fn what_a_client_has_not_declared_is_not_asked() {
    for (version, over) in EVERYWHERE {
        let mut w = World::new(config());
        let capabilities = json!({"elicitation": {"url": {}}, "roots": null});
        let client = w.join(Client { capabilities, ..Client::new(version) }, over);
        let ask = Outcome::Ask(form("a").roots("b"));
        let response = w.handled(&client, "tools/call", json!({"name": "work"}), ask);
        assert_eq!(code(&response), -32021);
        let required = json!({"elicitation": {"form": {}}, "roots": {}});
        assert_eq!(response["error"]["data"]["requiredCapabilities"], required);
    }
}

#[test]
fn only_the_client_that_was_asked_can_answer() {
    let mut w = World::new(config().key(KEY).unwrap());
    let (client, other) = (w.connect(OLD, Over::Http), w.connect(OLD, Over::Http));
    let (channel, ticket) = w.call(&client, 1);
    w.respond(ticket, Outcome::Ask(form("a")));
    let question = w.one(channel);
    w.answer(&other, &question, json!({"action": "accept"}));
    assert!(w.requests.is_empty());

    let mut replica = World::replica(config().key(KEY).unwrap(), 2);
    let stray = replica.answer(&client, &question, json!({"action": "accept"}));
    assert_eq!(replica.status(stray), 421);
    let twice = [(); 2].map(|()| w.answer(&client, &question, json!({"action": "decline"})));
    assert_eq!((twice.map(|it| w.status(it)), w.requests.len()), ([202; 2], 1));
}

#[test]
fn a_round_that_fails_withdraws_what_is_still_open() {
    for is_late in [false, true] {
        let mut w = World::new(config());
        let client = w.connect(OLD, Over::Pipe);
        let (pipe, ticket) = w.call(&client, 1);
        w.respond(ticket, Outcome::Ask(form("a").roots("b")));
        let asked = w.read(pipe);
        if is_late {
            w.answer(&client, &asked[0], json!({"action": "accept"}));
            w.pass(secs(1800));
        } else {
            w.post(&client, &json!({"jsonrpc": "2.0", "id": asked[0]["id"], "error": {"code": 1, "message": "no"}}));
        }
        let [withdrawal, response] = w.read(pipe).try_into().unwrap();
        assert_eq!(
            (&withdrawal["params"]["requestId"], code(&response)),
            (&asked[1]["id"], -32603)
        );
        w.assert_nothing_is_left();
    }
}

#[test]
fn a_handler_that_asks_for_ever_is_stopped() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Pipe);
    let (pipe, mut turns) = (w.send(&client, "tools/call", json!({"name": "work"})), 0);
    while let Some(request) = w.requests.pop_front() {
        turns += 1;
        w.respond(request.ticket(), Outcome::Ask(Questions::new()));
    }
    assert_eq!((turns, code(&w.one(pipe))), (101, -32603));
}
