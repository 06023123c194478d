//! The failures that this crate exists to end. The fifth, being tied to an event loop, can't be
//! written down here, where there is none; `tests/tests/adapters/runtimes.rs` has it.

use crate::world::*;

#[test]
fn sticky_start_up() {
    let mut world = World::new(Config::stdio());
    let first = world.call();
    assert_eq!(world.await_end(first), secs(30));
    world.failed(first, ErrorKind::Timeout, NotRun, "connect_timeout");
    world.wait(secs(2));
    assert!(world.open.is_empty(), "the attempt is torn down whole");
    assert_eq!(world.session.poll_timeout(), None);

    world.sent.clear();
    let second = world.call();
    world.initialize("");
    world.finishes(second);
}

#[test]
fn sticky_start_up_at_a_login_page() {
    let mut world = World::new(http().authorization(true));
    let first = world.call();
    world.authorize(Credential::default());
    let probe = world.expect("server/discover");
    world.respond(&probe, 401, &[], "");
    let (unanswered, _) = world.auth_needed();
    assert_eq!(world.await_end(first), secs(300));
    world.failed(first, ErrorKind::Unauthorized, NotRun, "login_timeout");
    assert!(world.events.contains(&Event::Withdrawn(unanswered)));
    assert!(world.open.is_empty());

    let second = world.call();
    let probe = world.expect("server/discover");
    world.respond(&probe, 401, &[], "");
    world.authorize(Credential::new("Bearer token").unwrap());
    world.serve("server/discover", discovered());
    assert_eq!(world.finishes(second).header("Authorization"), Some("Bearer token"));
}

#[test]
fn hang_on_4xx_or_5xx() {
    for status in [400, 500] {
        let mut world = World::legacy(http());
        let (bystander, beside) = world.call_out();
        let (call, post) = world.call_out();
        world.respond(&post, status, &[], "the ledger is locked");

        let error = world.failed(
            call,
            ErrorKind::Http,
            MayHaveRun,
            &format!("HTTP {status}: the ledger is locked"),
        );
        assert_eq!(error.status(), Some(status));
        world.answer(&beside, done());
        assert_eq!(world.ok(bystander), done());
    }
}

#[test]
fn endless_reconnect() {
    let mut world = World::legacy(http().max_reconnects(2));
    let (call, post) = world.call_out();
    world.respond(&post, 200, &[SSE], "id: evt-0\ndata:\n\n");

    for (resumed_from, next) in [("evt-0", "evt-1"), ("evt-1", "evt-2")] {
        let (get, _) = world.await_sent("GET");
        assert_eq!(get.header("Last-Event-ID"), Some(resumed_from));
        world.respond(&get, 200, &[SSE], format!("id: {next}\ndata:\n\n"));
    }

    world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "max_reconnects");
    world.wait(secs(3600));
    world.expect_nothing();
}

#[test]
fn orphaned_call_whose_stream_drops() {
    let mut world = World::modern(http());
    let (call, post) = world.call_out();
    world.head(&post, 200, &[SSE]);
    world.input(Input::failed(post.channel, "connection reset"));

    world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "connection reset");
    world.works();
}

#[test]
fn orphaned_call_in_a_dead_session() {
    let dead = error(987_654, -32010, "Session is no longer available");
    let mut world = World::legacy(http());
    let (call, post) = world.call_out();
    world.reply(&post, dead.clone());
    world.failed(call, ErrorKind::Rpc, MayHaveRun, "no longer available");

    let next = world.call();
    let ping = world.expect("ping");
    world.reply(&ping, dead);
    world.expect("DELETE");
    world.initialize("s2");
    assert_eq!(world.finishes(next).header("Mcp-Session-Id"), Some("s2"));
    assert!(world.events.contains(&Event::StateLost));
}
