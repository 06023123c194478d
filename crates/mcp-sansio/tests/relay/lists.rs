//! The subscription to the lists that the relay makes for an older host, until it has worked once.

use crate::world::*;

const DISCOVER: &str = "server/discover";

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
fn a_call_to_a_server_that_dies_of_each_one_ends_and_so_do_the_launches() {
    let (mut world, host, pipe) = with_deaf_server();
    world.crash(world.child());
    world.send(&host, "tools/call", json!({"name": "tool"}));
    for _ in 0..6000 {
        world.pass(Duration::from_millis(100));
        if world.inbox.drain(..).any(|it| it["method"] == LISTEN) {
            world.crash(world.child());
        }
    }
    assert_eq!(world.read(pipe).iter().filter(|it| it["error"].is_object()).count(), 1);
    assert_eq!(world.all_seen(LISTEN).len(), 3);
}

#[test]
fn the_era_is_found_anew_after_a_server_has_died_of_one() {
    let mut world = World::new(NEW);
    world.ignored.push(LISTEN);
    let host = world.arrive(Host::new(OLD), Over::Pipe);
    let pipe = world.greet(&host);
    world.crash(world.child());
    world.read(pipe);
    let host = world.confirm(host, pipe);
    world.pass(secs(60));
    (world.server, world.inbox) = (OLD, [].into());
    world.send(&host, "tasks/list", json!({}));
    world.seen("tasks/list");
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

#[test]
fn the_next_server_is_announced_once() {
    let (mut world, host, pipe) = with_deaf_server();
    world.crash(world.child());
    world.ignored.clear();
    world.pass(secs(60));
    world.send(&host, "tools/list", json!({}));
    world.pass(secs(1));
    assert_eq!(count_changes(&mut world, pipe), 1);
}

/// As a 2026 server at a URL, answers the handshakes and checks that are next. Gives the request after.
fn describe(world: &mut World) -> Option<String> {
    let capabilities = json!({"tools": {"listChanged": true}});
    let description = json!({"result": {"supportedVersions": [NEW], "capabilities": capabilities}});
    loop {
        match world.posts.front()?.2["method"].as_str()? {
            "initialize" => world.respond(400, wrong_version()),
            DISCOVER => world.respond(200, description.clone()),
            other => return Some(other.into()),
        };
    }
}

/// An older host, whose 2026 server at a URL has not yet answered the subscription to the lists.
fn with_stateless_server() -> (World, Host, Channel) {
    let mut world = World::with(NEW, RelayConfig::new(hosts(), at_url()));
    let host = world.arrive(Host::new(OLD), Over::Pipe);
    let pipe = world.greet(&host);
    assert_eq!(describe(&mut world).unwrap(), LISTEN);
    world.pass(secs(1));
    world.read(pipe);
    let host = world.confirm(host, pipe);
    (world, host, pipe)
}

#[test]
fn only_a_json_rpc_error_with_no_trouble_behind_it_is_a_refusal() {
    let error = json!({"error": {"code": -32000, "message": "no"}});
    for (status, is_trouble) in [(429, true), (500, true), (503, true), (400, false), (404, false)]
    {
        for body in [error.clone(), Value::Null] {
            let (mut world, ..) = with_stateless_server();
            assert_eq!(world.respond(status, body.clone()), LISTEN);
            let next = (0..10).find_map(|_| {
                world.pass(secs(1));
                describe(&mut world)
            });
            let may_pass = is_trouble || body.is_null();
            assert_eq!(next.as_deref(), may_pass.then_some(LISTEN), "{status} {body}");
        }
    }
}

#[test]
fn a_connection_that_the_session_makes_by_itself_gets_a_subscription_too() {
    let (mut world, host, pipe) = with_stateless_server();
    world.posts.clear();
    world.send(&host, "tools/list", json!({}));
    assert_eq!(world.respond(400, wrong_version()), "tools/list");
    describe(&mut world);
    assert!(world.posts.iter().any(|(.., body)| body["method"] == LISTEN));
    assert_eq!(count_changes(&mut world, pipe), 1);
}
