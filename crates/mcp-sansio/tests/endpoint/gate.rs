//! What an HTTP request must be before its message is read.

use crate::world::*;

#[test]
fn a_head_is_judged_by_itself() {
    let mut w = World::new(config().path("/mcp").max_message_bytes(1000));
    for (name, value, status) in [
        ("origin", "http://foreign.example", 403),
        ("origin", "http://localhost.foreign.example", 403),
        ("origin", "null", 403),
        ("origin", "http://localhost:6274", 200),
        ("origin", "http://[::1]:80", 200),
        ("host", "mcp.example", 200),
        ("content-type", "text/plain", 415),
        ("content-type", "", 415),
        ("content-type", "Application/JSON; charset=utf-8", 200),
        ("content-encoding", "gzip", 415),
        ("accept", "text/html", 406),
        ("accept", "*/*", 200),
        ("accept", "", 200),
        ("content-length", "1001", 413),
    ] {
        let channel = w.send(&Client::new(NEW).with(name, value), "tools/list", json!({}));
        assert_eq!(w.status(channel), status, "{name}: {value}");
    }
    for (verb, path, status) in
        [("GET", "/mcp", 405), ("DELETE", "/mcp/", 405), ("PUT", "/mcp?a", 405), ("POST", "/", 404)]
    {
        let channel = w.http(Client::new(NEW).head(verb, path, &Value::Null), String::new());
        assert_eq!(w.status(channel), status, "{verb} {path}");
    }
    w.assert_nothing_is_left();
}

#[test]
fn only_a_listed_origin_may_read_a_response() {
    let mut w = World::new(config().allow_origin("https://App.example:443/").unwrap());
    for (origin, allowed) in [("https://app.example", true), ("http://localhost:1", false)] {
        let page = Client::new(NEW).with("origin", origin);
        let preflight = w.bare(&page.with("access-control-request-headers", "mcp-name"), "OPTIONS");
        assert_eq!(w.status(preflight), 204);
        assert_eq!(w.wire(preflight).header("access-control-allow-headers"), Some("mcp-name"));
        for channel in [preflight, w.send(&page, "tools/list", json!({})), w.bare(&page, "PUT")] {
            assert_eq!(
                w.wire(channel).header("access-control-allow-origin"),
                allowed.then_some(origin)
            );
        }
    }
    let broken = Client::new(NEW).with("access-control-request-headers", "a\r\nSet-Cookie: b");
    let channel = w.bare(&broken, "OPTIONS");
    assert_eq!(w.wire(channel).header("access-control-allow-headers"), Some(""));
}

#[test]
fn a_response_has_a_form_that_its_client_accepts() {
    let mut w = World::new(config());
    for (kind, gets_progress) in [("application/json", false), ("text/event-stream", true)] {
        let client = Client::new(NEW).with("accept", &format!("{kind};q=0.5, */*; q=0.0"));
        let quick = w.send(&client, "tools/list", json!({}));
        let (slow, ticket) = w.call(&client, 1);
        w.pass(secs(100));
        assert_eq!(w.progress(ticket, json!({"progress": 1})), gets_progress);
        w.respond(ticket, text("done"));
        assert_eq!(text_of(w.read(slow).last().unwrap()), "done");
        for channel in [quick, slow] {
            assert_eq!(w.wire(channel).header("content-type"), Some(kind));
        }
    }
}

fn upload(w: &mut World, bytes: usize) -> Channel {
    let channel =
        w.act(|it, now| it.open_http(now, Client::new(NEW).head("POST", "/", &Value::Null)));
    w.input(Input::data(channel, vec![b' '; bytes]));
    channel
}

#[test]
fn a_body_that_trickles_or_overflows_is_refused() {
    let mut w = World::new(config().max_message_bytes(1000));
    let (slow, large) = (upload(&mut w, 1), upload(&mut w, 1001));
    assert_eq!(w.status(large), 413);
    w.pass(secs(59));
    w.input(Input::data(slow, " "));
    assert_eq!(w.wire(slow).status(), None);
    w.pass(secs(1));
    assert_eq!(w.status(slow), 408);
    w.assert_nothing_is_left();
}

#[test]
fn the_largest_upload_gives_way() {
    let mut w = World::new(config());
    let channels = [12, 15, 12, 12].map(|size| upload(&mut w, size << 20));
    assert_eq!(channels.map(|it| w.wire(it).status()), [None, Some(503), None, None]);
    w.assert_nothing_is_left();
}
