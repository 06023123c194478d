//! Past a limit, the one call fails quickly, and the limit is named.

use crate::world::*;

fn big() -> String {
    "x".repeat(3000)
}

#[test]
fn a_large_line_costs_its_own_call_wherever_its_id_is() {
    for template in [
        r#"{"jsonrpc":"2.0","id":ID,"result":{"a":"BIG"}}"#,
        r#"{"jsonrpc":"2.0","result":{"a":"BIG"},"id":ID}"#,
        r#"{"result":{"id":5,"a":"BIG"},"jsonrpc":"2.0","id":ID}"#,
    ] {
        let mut world = World::legacy(Config::stdio().max_message_bytes(2000));
        let (call, sent) = world.call_out();
        let (bystander, beside) = world.call_out();
        world.write(
            &sent,
            template.replace("ID", &sent.id().to_string()).replace("BIG", &big()) + "\n",
        );
        world.failed(
            call,
            ErrorKind::Limit,
            MayHaveRun,
            "is 2000; to allow more, use Config::max_message_bytes",
        );
        world.answer(&beside, done());
        world.ok(bystander);
        world.works();
    }
}

#[test]
fn a_line_that_never_ends_costs_the_process_but_not_the_next_call() {
    let mut world = World::legacy(Config::stdio().max_message_bytes(2000));
    let (call, sent) = world.call_out();
    world.write(&sent, format!(r#"{{"result":{{"a":"{}"#, big()));
    let next = world.call();
    world.expect_nothing();
    assert_eq!(world.await_end(call), secs(3));
    world.failed(call, ErrorKind::Limit, MayHaveRun, "max_message_bytes");
    world.wait(ms(500));
    world.initialize("");
    world.finishes(next);
}

#[test]
fn a_large_body_or_event_is_refused_before_it_ends() {
    for (label, start) in [(JSON, "{\"a\":\""), (SSE, "data: "), (SSE, "id: "), (SSE, ": ")] {
        let mut world = World::modern(http().max_message_bytes(2000));
        let (call, post) = world.call_out();
        world.head(&post, 200, &[label]);
        world.write(&post, start.to_owned() + &big());
        world.failed(call, ErrorKind::Limit, MayHaveRun, "max_message_bytes");
        assert!(world.open.is_empty());
    }
}

#[test]
fn nesting() {
    let nested = |depth| (2..depth).fold(json!({}), |inner, _| json!({"a": inner}));
    let mut world = World::legacy(Config::stdio());
    let call = world.call();
    world.serve("tools/call", nested(128));
    assert_eq!(world.ok(call), nested(128));
    let call = world.call();
    world.serve("tools/call", nested(129));
    world.failed(
        call,
        ErrorKind::Limit,
        MayHaveRun,
        "is 128; to allow more, use Config::max_nesting",
    );
}

#[test]
fn calls_in_flight() {
    let mut world = World::legacy(Config::stdio().max_calls(2));
    let calls = [world.call(), world.call(), world.call()];
    world.failed(calls[2], ErrorKind::Limit, NotRun, "is 2; to allow more, use Config::max_calls");
    world.finishes(calls[0]);
    world.finishes(calls[1]);
    world.works();
}

#[test]
fn queued_bytes() {
    let large = || Request::new("tools/call", json!({"a": "x".repeat(992)}));
    let mut world = World::legacy(Config::stdio().max_queued_bytes(2000));
    let calls = [world.start(large()), world.start(large()), world.call()];
    world.failed(
        calls[2],
        ErrorKind::Limit,
        NotRun,
        "is 2000; to allow more, use Config::max_queued_bytes",
    );
    world.finishes(calls[0]);
    world.finishes(calls[1]);
    let again = [world.start(large()), world.start(large())];
    assert!(again.iter().all(|&call| world.is_pending(call)));
}

#[test]
fn redirects() {
    let mut world = World::modern(http().max_redirects(2));
    let call = world.call();
    for _ in 0..3 {
        let post = world.expect("tools/call");
        world.respond(&post, 307, &[("Location", "/mcp")], "");
    }
    world.failed(call, ErrorKind::Limit, NotRun, "is 2; to allow more, use Config::max_redirects");
}

#[test]
fn notifications_that_are_not_polled_are_dropped_and_counted_but_responses_never() {
    let mut world = World::legacy(Config::stdio().max_notifications(3));
    world.act(|session, now| session.subscribe(now, Interest::new().tools()));
    let (call, sent) = world.call_out();
    let flood = format!("{}\n", sent.progress()).repeat(9);
    let change = notification("notifications/tools/list_changed", json!({}));
    world.write(&sent, format!("{flood}{change}\n{}\n", result(sent.id(), done())));
    assert_eq!((world.ok(call), world.notifications().len()), (done(), 3));
    assert!(world.events.contains(&Event::Lagged(7)));
    assert_eq!(world.changes(), [Change::Missed]);
}

#[test]
fn a_large_request_from_the_server_is_not_taken_for_the_call_with_its_id() {
    let mut world = World::legacy(Config::stdio().max_message_bytes(2000));
    let (call, sent) = world.call_out();
    world.write(
        &sent,
        format!(
            "{{\"method\":\"x\",\"params\":{{\"a\":\"{}\"}},\"jsonrpc\":\"2.0\",\"id\":{}}}\n",
            big(),
            sent.id()
        ),
    );
    world.wait(secs(10));
    assert!(world.is_pending(call));
}

#[test]
fn a_body_is_refused_by_its_stated_length_or_for_endless_white_space() {
    for (length, body) in [("2001", String::new()), ("", " ".repeat(3000))] {
        let mut world = World::modern(http().max_message_bytes(2000));
        let (call, post) = world.call_out();
        world.head(&post, 200, &[JSON, ("Content-Length", length)]);
        world.write(&post, body);
        world.failed(call, ErrorKind::Limit, MayHaveRun, "max_message_bytes");
    }
}
