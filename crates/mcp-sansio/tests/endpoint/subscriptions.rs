//! Listeners hear what they asked for, however slowly they read.

use crate::world::*;

#[test]
fn a_change_reaches_each_listener_once() {
    let mut w = World::new(config());
    let clients = EVERYWHERE.map(|(version, over)| w.connect(version, over));
    let streams = clients.each_ref().map(|client| w.listen(client));
    let entry = w.add_tool(json!({"name": "new", "inputSchema": {"type": "object"}}));
    w.announce(Topic::Resource("a:b".into()));
    for (client, stream) in clients.iter().zip(streams) {
        let note = w.one(stream);
        assert_eq!(note["method"], "notifications/tools/list_changed");
        assert_eq!(note["params"]["_meta"][SUBSCRIPTION] == "news", client.version == NEW);
    }
    assert_eq!([(); 2].map(|()| w.act(|it, now| it.remove(now, entry))), [true, false]);
    assert_eq!(streams.map(|it| w.read(it).len()), [1; 4]);
    w.assert_nothing_is_left();
}

#[test]
fn a_resource_is_heard_of_until_that_is_called_off() {
    let mut w = World::new(config());
    let (old, new) = (w.connect(OLD, Over::Pipe), w.connect(NEW, Over::Pipe));
    w.rpc(&old, "resources/subscribe", json!({"uri": "a:b"}));
    let filter = json!({"notifications": {"resourceSubscriptions": ["a:b"], "unknown": true}});
    let stream = w.post(&new, &new.request(1, "subscriptions/listen", filter));
    assert_eq!(w.one(stream)["params"]["notifications"], json!({"resourceSubscriptions": ["a:b"]}));
    let pipes = [old.pipe.unwrap(), stream];
    w.announce(Topic::Resource("a:b".into()));
    assert_eq!(pipes.map(|it| w.one(it)["params"]["uri"].take()), ["a:b"; 2]);

    w.rpc(&old, "resources/unsubscribe", json!({"uri": "a:b"}));
    w.notify(&new, "notifications/cancelled", json!({"requestId": 1}));
    w.announce(Topic::Resource("a:b".into()));
    assert_eq!(pipes.map(|it| w.read(it).len()), [0; 2]);
}

#[test]
fn a_slow_listener_costs_little_and_misses_nothing() {
    for over in [Over::Pipe, Over::Http] {
        let mut w = World::new(config());
        let (client, uri) = (w.connect(NEW, over), "u".repeat(100_000));
        let filter =
            json!({"notifications": {"resourceSubscriptions": [uri], "promptsListChanged": true}});
        let stream = w.send(&client, "subscriptions/listen", filter);
        w.wire(stream).is_stalled = true;
        for _ in 0..200 {
            w.announce(Topic::Resource(uri.clone()));
        }
        w.announce(Topic::Prompts);
        w.unstall(stream);
        let heard = w.read(stream);
        assert!((20..30).contains(&heard.len()), "{}", heard.len());
        assert!(heard.iter().any(|it| it["method"] == "notifications/prompts/list_changed"));
    }
}

#[test]
fn a_quiet_stream_is_kept_alive_and_a_dead_one_dropped() {
    for version in [OLD, NEW] {
        let mut w = World::new(config());
        let client = w.connect(version, Over::Http);
        let stream = w.listen(&client);
        w.read(stream);
        w.pass(secs(30));
        assert_eq!(w.wire(stream).unread, ":\n\n:\n\n");
        w.wire(stream).is_stalled = true;
        w.pass(secs(75));
        assert!(w.wire(stream).is_aborted);
        w.assert_nothing_is_left();
    }
}
