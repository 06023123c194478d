//! The HTTP+SSE transport of 2024-11-05.

use crate::world::*;

fn pinned() -> Config {
    Config::http(URL.parse().unwrap(), HttpTransport::Sse)
}

/// Plays the server from its GET to the end of the handshake. Returns the stream.
fn open(world: &mut World, endpoint: &str) -> Sent {
    let stream = world.expect("GET");
    world.head(&stream, 200, &[SSE]);
    world.write(&stream, format!("event: endpoint\ndata: {endpoint}\n\n"));
    let initialize = world.accept("initialize");
    world.say(&stream, result(initialize.id(), initialized("2024-11-05")));
    world.accept("notifications/initialized");
    stream
}

fn finishes(world: &mut World, stream: &Sent, call: CallId) -> Sent {
    let post = world.accept("tools/call");
    world.wait(secs(30));
    world.say(stream, result(post.id(), done()));
    assert_eq!(world.ok(call), done());
    post
}

#[test]
fn the_endpoint_is_resolved_as_a_url() {
    for (endpoint, url) in [
        ("/m?s=1", "http://server.test/m?s=1"),
        ("?s=1", "http://server.test/mcp?s=1"),
        ("http://SERVER.test:80/m", "http://SERVER.test:80/m"),
    ] {
        let mut world = World::new(pinned());
        let call = world.call();
        let stream = open(&mut world, endpoint);
        assert_eq!(finishes(&mut world, &stream, call).url(), url);
    }
}

#[test]
fn it_is_the_fallback_when_posts_are_refused_or_open_its_stream() {
    for status in [400, 404, 405, 200] {
        let mut world = World::new(http());
        let call = world.call();
        while world.sent[0].what() != "GET" {
            let post = world.sent.pop_front().unwrap();
            world.respond(
                &post,
                status,
                &[],
                if status == 200 { "event: endpoint\ndata: /m\n\n" } else { "no" },
            );
        }
        let stream = open(&mut world, "/m");
        finishes(&mut world, &stream, call);
    }
}

#[test]
fn a_fallback_that_fails_too_keeps_the_first_error_and_is_quick() {
    for (transport, tries_sse) in [(HttpTransport::Auto, true), (HttpTransport::Streamable, false)]
    {
        let mut world = World::new(Config::http(URL.parse().unwrap(), transport));
        let call = world.call();
        for what in ["server/discover", "initialize"] {
            let post = world.expect(what);
            world.respond(&post, 400, &[], "missing X-Tenant");
        }
        assert_eq!(world.sent.len(), usize::from(tries_sse));
        assert!(world.await_end(call) <= secs(3));
        world.failed(call, ErrorKind::Http, NotRun, "HTTP 400: missing X-Tenant");
        assert!(world.open.is_empty());
    }
}

#[test]
fn the_endpoint_has_a_deadline_and_must_be_on_the_same_origin() {
    let cases = [
        (": hello\n\n", ErrorKind::Timeout, "connect_timeout"),
        ("event: endpoint\ndata: //evil.test/m\n", ErrorKind::InvalidReply, "another origin"),
    ];
    for (opening, kind, says) in cases {
        let mut world = World::new(pinned());
        let call = world.call();
        let stream = world.expect("GET");
        world.head(&stream, 200, &[SSE]);
        world.write(&stream, opening);
        world.await_end(call);
        world.failed(call, kind, NotRun, says);
        world.expect_nothing();
        assert!(world.open.is_empty());
    }
}

#[test]
fn a_new_stream_is_a_new_session() {
    let mut world = World::new(pinned());
    let call = world.call();
    let stream = open(&mut world, "/one");
    world.accept("tools/call");
    world.write(&stream, "id: 5\n\n");
    world.end(&stream);
    world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "ended the stream");

    let next = world.call();
    assert_eq!(world.sent[0].header("Last-Event-ID"), None);
    let stream = open(&mut world, "/two");
    assert_eq!(finishes(&mut world, &stream, next).url(), "http://server.test/two");
    assert!(world.events.contains(&Event::StateLost));
}

#[test]
fn a_404_opens_a_new_stream_while_the_old_one_serves_its_calls() {
    let mut world = World::new(pinned());
    let running = world.call();
    let old = open(&mut world, "/one");
    let its_post = world.accept("tools/call");
    let (call, post) = world.call_out();
    world.respond(&post, 404, &[], "No such session");
    let new = open(&mut world, "/two");
    finishes(&mut world, &new, call);

    world.say(&old, result(its_post.id(), done()));
    world.ok(running);
    assert_eq!(world.open, [new.channel].into());
}

#[test]
fn no_call_is_sent_behind_an_event_that_may_never_end() {
    let mut world = World::new(pinned().max_message_bytes(500));
    let call = world.call();
    let old = open(&mut world, "/one");
    let post = world.accept("tools/call");
    world.write(
        &old,
        format!(r#"data: {{"jsonrpc":"2.0","id":{},"result":"{}"#, post.id(), "x".repeat(600)),
    );
    world.failed(call, ErrorKind::Limit, MayHaveRun, "max_message_bytes");
    let next = world.call();
    assert_eq!(world.wait_until(secs(9), |world| !world.sent.is_empty()), secs(3));
    let new = open(&mut world, "/two");
    finishes(&mut world, &new, next);
}

#[test]
fn the_key_in_an_endpoint_is_hidden_in_the_error_that_ends_its_session() {
    let mut world = World::new(pinned());
    let call = world.call();
    let stream = world.expect("GET");
    world.head(&stream, 200, &[SSE]);
    world.write(&stream, "event: endpoint\ndata: /m?sessionId=q7Zr2LmX\n\n");
    let initialize = world.expect("initialize");
    world.respond(&initialize, 500, &[], "no session q7Zr2LmX");
    world.failed(call, ErrorKind::Http, NotRun, "no session [secret]");
}
