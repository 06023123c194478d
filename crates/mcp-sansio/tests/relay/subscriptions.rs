//! Changes reach whoever listens, across the eras and across a server's death.

use crate::world::*;

const DISCOVER: &str = "server/discover";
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

fn impatient() -> RelayConfig {
    RelayConfig::new(hosts(), Config::stdio().idle_timeout(secs(5)))
}

fn count_changes(world: &mut World, channel: Channel) -> usize {
    world.read(channel).iter().filter(|it| it["method"] == TOOLS).count()
}

/// An older host, whose 2026 server does not answer the relay's subscription to the lists.
fn with_deaf_server() -> (World, Host, Channel) {
    let mut world = World::with(NEW, impatient());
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
fn one_that_never_works_rests_until_a_call_succeeds() {
    let (mut world, host, pipe) = with_deaf_server();
    world.pass(secs(3600));
    let tries = world.all_seen(LISTEN).len();
    world.ignored.clear();
    world.pass(secs(3600));
    assert!(tries > 2 && world.read(pipe).is_empty());
    assert_eq!(world.all_seen(LISTEN).len(), tries);

    world.inbox.clear();
    let (_, seen) = world.call(&host, json!({}));
    world.reply(&seen, text("done"));
    assert_eq!(world.all_seen(LISTEN).len(), tries + 1);
    assert_eq!(count_changes(&mut world, pipe), 1);
}

#[test]
fn one_that_the_server_refuses_on_any_try_is_not_tried_again() {
    for (wait, tries) in [(0, 1), (6, 2)] {
        let (mut world, host, _) = with_deaf_server();
        world.pass(secs(wait));
        let listen = world.all_seen(LISTEN).pop().unwrap();
        let error = json!({"code": -32601, "message": "no such method"});
        world.say(listen.child, json!({"id": listen["id"], "error": error}));
        assert!(matches!(world.events.last(), Some(RelayEvent::Failed(it)) if it.rpc().is_some()));
        world.inbox.clear();
        world.works(&host);
        world.pass(secs(600));
        assert_eq!(world.all_seen(LISTEN).len(), tries);
    }
}

#[test]
fn no_server_is_launched_for_one_that_has_never_worked() {
    let deaths: [fn(&mut World); 4] = [
        |world| world.crash(world.child()),
        // Between two tries.
        |world| {
            let listen = world.all_seen(LISTEN).pop().unwrap();
            world.reply(&listen, json!({}));
            world.crash(world.child());
        },
        // After the last.
        |world| {
            world.pass(secs(3600));
            world.crash(world.child());
        },
        // It hangs.
        |world| world.ignored.extend(["ping", DISCOVER]),
    ];
    for die in deaths {
        let (mut world, host, pipe) = with_deaf_server();
        die(&mut world);
        world.pass(secs(3600));
        assert!(world.children.is_empty() && world.all_seen("initialize").len() == 1);

        // The next server is news, though its subscription doesn't work either.
        (world.ignored, world.inbox) = (vec![LISTEN], [].into());
        world.send(&host, "tools/list", json!({}));
        world.pass(secs(1));
        assert_eq!(world.inbox[0]["method"], LISTEN);
        assert_eq!(count_changes(&mut world, pipe), 1);
    }
}

#[test]
fn one_that_begins_late_is_no_news_to_a_host_that_has_listed_nothing() {
    let mut world = World::with(NEW, impatient());
    world.ignored.push(LISTEN);
    let host = world.arrive(Host::new(OLD), Over::Pipe);
    let pipe = world.greet(&host);
    world.pass(secs(1));
    world.ignored.clear();
    world.pass(secs(10));
    assert_eq!((world.all_seen(LISTEN).len(), count_changes(&mut world, pipe)), (2, 0));
}
