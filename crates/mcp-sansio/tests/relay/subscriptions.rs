//! Changes reach whoever listens, across the eras and across a server's death.

use crate::world::*;

const LISTEN: &str = "subscriptions/listen";
const TOOLS: &str = "notifications/tools/list_changed";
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

/// An older host, whose 2026 server does not answer the relay's subscription to the lists.
fn with_deaf_server() -> (World, Host, Channel) {
    let server = Config::stdio().idle_timeout(secs(5));
    let mut world = World::with(NEW, RelayConfig::new(hosts(), server));
    world.ignored.push(LISTEN);
    let host = world.arrive(Host::new(OLD), Over::Pipe);
    let pipe = world.greet(&host);
    world.pass(secs(1));
    world.read(pipe);
    world.inbox.clear();
    world.works(&host);
    (world, host, pipe)
}

#[test]
fn a_subscription_to_the_lists_whose_first_try_is_lost_is_kept_up() {
    let (mut world, _, pipe) = with_deaf_server();
    world.ignored.clear();
    world.pass(secs(60));
    assert_eq!(world.all_seen(LISTEN).len(), 2);
    assert_eq!(world.one(pipe)["method"], TOOLS);
}

#[test]
fn one_that_never_works_is_given_up_until_the_next_connection() {
    let (mut world, host, _) = with_deaf_server();
    world.pass(secs(3600));
    let tries = world.all_seen(LISTEN).len();
    world.ignored.clear();
    world.inbox.clear();
    world.works(&host);
    world.pass(secs(3600));
    assert!(tries > 2);
    assert_eq!(world.all_seen(LISTEN).len(), tries);

    world.crash(world.child());
    world.works(&host);
    assert_eq!(world.all_seen(LISTEN).len(), tries + 1);
}

#[test]
fn one_that_the_server_refuses_on_any_try_is_not_tried_again() {
    for (wait, tries) in [(0, 1), (6, 2)] {
        let (mut world, host, _) = with_deaf_server();
        world.pass(secs(wait));
        let listen = world.all_seen(LISTEN).pop().unwrap();
        let error = json!({"code": -32601, "message": "no such method"});
        world.say(listen.child, json!({"id": listen["id"], "error": error}));
        world.inbox.clear();
        world.works(&host);
        world.pass(secs(600));
        assert_eq!(world.all_seen(LISTEN).len(), tries);
    }
}

#[test]
fn a_server_that_dies_of_each_subscription_is_not_launched_again_and_again() {
    let (mut world, ..) = with_deaf_server();
    world.crash(world.child());
    for _ in 0..600 {
        world.pass(secs(1));
        if let Some(listen) = world.inbox.pop_front() {
            world.crash(listen.child);
        }
    }
    assert_eq!(world.all_seen(LISTEN).len(), 2);
}
