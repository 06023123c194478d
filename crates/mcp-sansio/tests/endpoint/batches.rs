//! Batches, which 2025-03-26 has and later revisions don't.

use crate::world::*;

fn batch(client: &Client) -> Value {
    json!([
        client.request(1, "tools/call", json!({"name": "work"})),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        client.request(2, "ping", json!({})),
        7,
    ])
}

#[test]
fn the_responses_leave_together() {
    for over in [Over::Pipe, Over::Http] {
        let mut w = World::new(config());
        let client = w.connect("2025-03-26", over);
        let (channel, ticket) = (w.post(&client, &batch(&client)), w.request().ticket());
        assert!(w.read(channel).is_empty());
        w.respond(ticket, text("done"));
        let all = w.one(channel);
        assert_eq!((&all[0]["id"], code(&all[1]), text_of(&all[2])), (&json!(2), -32600, "done"));
        assert_eq!(all.as_array().unwrap().len(), 3);
        w.assert_nothing_is_left();
    }
}

#[test]
fn a_cancelled_member_holds_up_no_other() {
    let mut w = World::new(config());
    let client = w.connect("2025-03-26", Over::Http);
    let channel = w.post(&client, &batch(&client));
    let cancel = json!([{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}]);
    let cancel = w.post(&client, &cancel);
    assert_eq!(w.status(cancel), 202);
    assert_eq!(w.one(channel).as_array().unwrap().len(), 2);
}

#[test]
fn one_that_is_too_new_or_too_long_is_refused_whole() {
    let mut w = World::new(config());
    for (version, length) in [("2025-06-18", 1), (NEW, 1), ("2025-03-26", 101)] {
        let client = w.connect(version, Over::Http);
        let channel = w.post(&client, &vec![batch(&client)[0].clone(); length].into());
        assert_eq!((w.status(channel), code(&w.one(channel))), (400, -32600));
    }
    assert!(w.requests.is_empty());
}
