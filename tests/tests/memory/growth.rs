//! Ten times the input costs the core about ten times the heap, however a server shapes it.

use mcp_sansio::{
    Action, Config, Event, HttpTransport, Input, Instant, Json, Request, Session, Version,
};
use serde_json::{Map, Value, json};

/// Makes a request of a 2026 server that replies with these headers and this member.
fn outcome(
    session: &mut Session,
    request: Request,
    headers: &[(String, String)],
    reply: &str,
) -> Option<Json> {
    let (now, call) = (Instant::ZERO, session.request(Instant::ZERO, request));
    while let Some(action) = session.poll_action() {
        let Action::Http(channel, request) = action else { continue };
        let message: Value = serde_json::from_slice(request.body()).unwrap();
        let is_probe = message["method"] == "server/discover";
        let reply = if is_probe { r#""result":{"capabilities":{}}"# } else { reply };
        session.handle_input(now, Input::head(channel, 200, headers.iter().cloned()));
        session.handle_input(
            now,
            Input::data(channel, format!(r#"{{"id":{},{reply}}}"#, message["id"])),
        );
    }
    std::iter::from_fn(|| session.poll_event())
        .find_map(|event| match event {
            Event::Completed(ended, outcome) if ended == call => Some(outcome.ok()),
            _ => None,
        })
        .unwrap()
}

#[track_caller]
fn assert_linear(cost: impl Fn(&mut Session, usize)) {
    let [small, large] = [500, 5000].map(|size| {
        let url = "http://127.0.0.1/mcp".parse().unwrap();
        let modern = Version::V2026_07_28;
        let mut session =
            Session::new(Config::http(url, HttpTransport::Auto).versions(modern..=modern));
        allocation_counter::measure(|| cost(&mut session, size)).bytes_total
    });
    assert!(large <= 13 * small, "{small} bytes, and {large} for ten times the input");
}

#[test]
fn many_mirrored_arguments_under_a_long_name() {
    assert_linear(|session, size| {
        let name = "k".repeat(40 * size);
        let each = |value: fn(usize) -> Value| {
            Map::from_iter((0..size).map(|n| (format!("p{n}"), value(n))))
        };
        let inner = each(|n| json!({"x-mcp-header": format!("h{n}")}));
        let tool =
            json!({"name": "t", "inputSchema": {"properties": {&name: {"properties": inner}}}});
        let listing = format!(r#""result":{{"tools":[{tool}]}}"#);
        assert!(
            outcome(session, Request::list_tools().raw(), &[], &listing).unwrap().as_bytes().len()
                > name.len()
        );
        let call = Request::call_tool("t", json!({name: each(|n| n.into())}));
        assert!(outcome(session, call.raw(), &[], r#""result":{}"#).is_some());
    });
}

#[test]
fn many_cookies_echoed_in_a_long_error() {
    assert_linear(|session, size| {
        let cookie = |n| ("set-cookie".into(), format!("c{n}={}", "A".repeat(8 + n % 100)));
        let cookies: Vec<_> = (0..size).map(cookie).collect();
        let error = format!(r#""error":{{"code":1,"message":"{}"}}"#, "A".repeat(40 * size));
        assert!(outcome(session, Request::call_tool("t", ()).raw(), &cookies, &error).is_none());
    });
}
