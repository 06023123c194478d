//! Changes reach whoever listens, across the eras and across a server's death.

use crate::world::*;

const UPDATED: &str = "notifications/resources/updated";

/// To the tools and to one resource. Gives where changes come, and their label.
fn listen(world: &mut World, host: &Host) -> (Channel, Value) {
    if !host.is_new() {
        let channel = world.send(host, "resources/subscribe", json!({"uri": "a:b"}));
        assert_eq!(world.one(channel)["result"], json!({}));
        return (world.stream(host), Value::Null);
    }
    let filter = json!({"toolsListChanged": true, "resourceSubscriptions": ["a:b"]});
    let channel = world.send_as(host, 7, LISTEN, json!({"notifications": filter}));
    assert_eq!(
        world.one(channel)["params"],
        json!({"notifications": filter, "_meta": {SUBSCRIPTION: 7}})
    );
    (channel, 7.into())
}

#[test]
fn changes_pass_with_their_members() {
    everywhere(|world, host| {
        let (stream, label) = listen(world, host);
        for (method, params) in
            [(TOOLS, json!({"new": 1})), (UPDATED, json!({"uri": "a:b", "new": 1}))]
        {
            world.announce(world.child(), method, params);
            let change = world.one(stream);
            assert_eq!((&change["method"], &change["params"]["new"]), (&json!(method), &json!(1)));
            assert_eq!(change["params"]["_meta"][SUBSCRIPTION], label);
        }
    });
}

#[test]
fn a_new_server_is_told_as_a_change_to_everything() {
    everywhere(|world, host| {
        let (stream, _) = listen(world, host);
        world.crash(world.child());
        world.pass(secs(5));
        let mut methods: Vec<_> =
            world.read(stream).iter().map(|it| it["method"].to_string()).collect();
        methods.sort();
        assert_eq!(methods, [json!(UPDATED).to_string(), json!(TOOLS).to_string()]);
        world.announce(world.child(), UPDATED, json!({"uri": "a:b"}));
        assert_eq!(world.one(stream)["params"]["uri"], "a:b");
    });
}

#[test]
fn a_listener_is_told_what_an_older_server_doesnt_grant() {
    between(NEW, OLD, |world, host| {
        for (filter, granted) in [
            (
                json!({"toolsListChanged": true, "promptsListChanged": true}),
                json!({"toolsListChanged": true}),
            ),
            (json!({"promptsListChanged": true}), json!({})),
            (json!({}), json!({})),
        ] {
            let channel = world.send(host, LISTEN, json!({"notifications": filter}));
            assert_eq!(world.one(channel)["params"]["notifications"], granted);
        }
    });
}

#[test]
fn the_end_of_an_interest_reaches_the_server() {
    between(OLD, OLD, |world, host| {
        listen(world, host);
        world.send(host, "resources/unsubscribe", json!({"uri": "a:b"}));
        assert_eq!(world.all_seen("resources/unsubscribe")[0]["params"]["uri"], "a:b");
    });
    between(NEW, OLD, |world, host| {
        let filter = json!({"resourceSubscriptions": ["a:b"]});
        let channel = world.send(host, LISTEN, json!({"notifications": filter}));
        world.cancel(host, channel, json!({}));
        assert_eq!(world.all_seen("resources/unsubscribe").len(), 1);
    });
}

#[test]
fn a_change_waits_for_a_sessions_stream() {
    let mut world = World::new(OLD);
    let host = world.join(Host::new(OLD), Over::Http);
    (0..3).for_each(|_| world.announce(world.child(), TOOLS, json!({})));
    let stream = world.stream(&host);
    assert_eq!(world.one(stream)["method"], TOOLS);
}
