//! What a client carries for the server is of no use altered, late, or to another.

use crate::world::*;

fn keyed(key: &str) -> EndpointConfig {
    config().key(key).unwrap().protect(Protection::keys())
}

fn params(state: &str) -> Value {
    json!({
        "name": "work",
        "arguments": {"b": 1, "a": 2},
        "requestState": state,
        "inputResponses": {"sure": {"action": "accept"}, "unasked": {}},
    })
}

fn sealed_state(w: &mut World) -> String {
    let ask = Outcome::Ask(form("sure").state(Json::encode("kept").unwrap()));
    let params = json!({"name": "work", "arguments": {"a": 2, "b": 1}});
    let response = w.handled(&Client::new(NEW).of("ann"), "tools/call", params, ask);
    response["result"]["requestState"].as_str().unwrap().into()
}

fn opens(w: &mut World, user: &str, params: Value) -> bool {
    let channel = w.send(&Client::new(NEW).of(user), "tools/call", params);
    let Some(request) = w.requests.pop_front() else {
        assert_eq!(code(&w.one(channel)), -32602);
        return false;
    };
    assert_eq!(request.state().map(value), Some(json!("kept")));
    assert!(request.answer("sure").is_some() && request.answer("unasked").is_none());
    w.respond(request.ticket(), text("done"));
    true
}

#[test]
fn a_state_is_bound_to_its_text_request_principal_and_time() {
    let mut w = World::new(keyed(KEY));
    w.add_tool(json!({"name": "other", "inputSchema": {"type": "object"}}));
    let state = sealed_state(&mut w);
    for at in 0..state.len() {
        let mut altered = state.clone();
        altered.replace_range(at..=at, if &state[at..=at] == "A" { "B" } else { "A" });
        assert!(
            !opens(&mut w, "ann", params(&altered)) && !opens(&mut w, "ann", params(&state[..at]))
        );
    }
    for (member, other) in [("name", json!("other")), ("arguments", json!({"a": 2, "b": 3}))] {
        let mut params = params(&state);
        params[member] = other;
        assert!(!opens(&mut w, "ann", params));
    }
    assert!(!opens(&mut w, "bob", params(&state)));
    w.pass(secs(1799));
    assert!(opens(&mut w, "ann", params(&state)));
    w.pass(secs(1));
    assert!(!opens(&mut w, "ann", params(&state)));
}

#[test]
fn a_key_can_be_changed() {
    let (state, next) = (sealed_state(&mut World::new(keyed(KEY))), KEY.to_uppercase());
    assert!(!opens(&mut World::replica(keyed(&next), 2), "ann", params(&state)));
    let both = keyed(&next).accept_key(format!("{KEY}\n")).unwrap();
    assert!(opens(&mut World::replica(both, 2), "ann", params(&state)));
    assert!(config().key("short").is_err());
}

/// Clients hold these across an upgrade of the server, so they must keep opening as they are.
#[test]
fn format_1_keeps_opening() {
    const SESSION: &str = "\
        AYbnfhm84Zcaf7umzWDv8Srpu-f_QZN5RIeTFYbW2u_0TwlrF1xtXC9GxWFj9KjkRogkPS5IEKkN-l_nKPrh_WWA\
        YQQ9MQRULDt8ioHtKxH3WxTw2ouOd0HJ7GByVCl0Uwo1_Od7rfZHvxfrrVD8Rcoxu_ubEiXw9mo5j5fyj44_j8Md\
        oZ3k1eb7SL2iypMtiTRJlzX7Bcslo4B6SyYGkHCmxAp835vAd5_o344g7Yu2UueWV48q7ObNa5Wv17UU1A20LLaP\
        nxYk";
    const STATE: &str = "\
        Ab8sTLTyV3qiXHCPNdEH1hYyYhVOIfAtFi5jWe2EJIubzFZJt0ZhE1uHOcEJ-3iub42ao1xkKz1WjJ3Fz1ef3-lM\
        xK6fvRYkNvA5n6oH7HYcmQLJ-cZ6OuyyUsuXLWClpfI";
    let mut w = World::replica(keyed(KEY), 9);
    assert!(opens(&mut w, "ann", params(STATE)));

    let client = Client::new(OLD).of("ann").with("mcp-session-id", SESSION);
    w.send(&client, "tools/call", json!({"name": "work"}));
    let request = w.request();
    assert_eq!(
        (request.version(), &*request.client_info().unwrap().name),
        (Version::V2025_11_25, "hand")
    );
    assert!(request.can_ask(&form("a")));
    w.respond(request.ticket(), text("done"));

    w.pass(secs(30 * 86_400));
    let channel = w.send(&client, "ping", json!({}));
    assert_eq!(w.status(channel), 404);
}
