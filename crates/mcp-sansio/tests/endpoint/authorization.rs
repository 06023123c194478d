//! The server as an OAuth resource server.

use crate::world::*;

const METADATA: &str =
    r#"resource_metadata="https://mcp.example/.well-known/oauth-protected-resource/mcp""#;

fn protected(scope: &str) -> World {
    let protection =
        Protection::oauth("https://mcp.example/mcp".parse().unwrap(), "https://id.example");
    World::new(
        config().protect(protection.scope(scope)).allow_origin("https://app.example").unwrap(),
    )
}

fn challenge(w: &mut World, channel: Channel) -> (u16, String) {
    (w.status(channel), w.wire(channel).header("www-authenticate").unwrap_or_default().into())
}

#[test]
fn any_page_can_read_the_metadata() {
    let mut w = protected("read");
    for (path, origin) in [("", "https://other.example"), ("/mcp", "https://app.example")] {
        let path = format!("/.well-known/oauth-protected-resource{path}");
        let channel = w.http(RequestHead::new("GET", &path, [("origin", origin)]), String::new());
        assert_eq!(w.wire(channel).header("access-control-allow-origin"), Some("*"));
        let metadata = json!({
            "resource": "https://mcp.example/mcp",
            "authorization_servers": ["https://id.example"],
            "bearer_methods_supported": ["header"],
            "scopes_supported": ["read"],
        });
        assert_eq!(w.one(channel), metadata);
    }
}

#[test]
fn each_refusal_has_its_challenge() {
    let (mut w, client) = (protected("read"), Client::new(NEW));
    let channel = w.send(&client, "tools/list", json!({}));
    assert_eq!(challenge(&mut w, channel), (401, format!(r#"Bearer scope="read", {METADATA}"#)));

    let channel = w.send(&client.of("later"), "tools/list", json!({}));
    let denial = Denial::InvalidToken("it \"expired\"\r\nX: y".into());
    w.act(|it, now| it.authorize(now, channel, Err(denial)));
    let error = r#"error="invalid_token", error_description="it expiredX: y""#;
    assert_eq!(
        challenge(&mut w, channel),
        (401, format!(r#"Bearer {error}, scope="read", {METADATA}"#))
    );

    let (channel, ticket) = w.call(&client.of("ann"), 1);
    w.respond(ticket, Outcome::NeedsScopes(vec!["write".into()]));
    let (status, value) = challenge(&mut w, channel);
    assert!(
        status == 403
            && value.contains("insufficient_scope")
            && value.contains(r#"scope="read write""#)
    );

    let mut w = protected("admin");
    let channel = w.send(&client.of("ann"), "tools/list", json!({}));
    assert_eq!(w.status(channel), 403);
}

#[test]
fn a_token_that_cant_be_checked_is_not_called_invalid() {
    let mut w = protected("read");
    let [down, slow] = [(); 2]
        .map(|()| w.send(&Client::new(NEW).of("later"), "tools/call", json!({"name": "work"})));
    w.act(|it, now| it.authorize(now, down, Err(Denial::Unavailable("no keys".into()))));
    w.pass(secs(60));
    w.act(|it, now| it.authorize(now, slow, Ok(Principal::new("ann").with_scopes(["read"]))));
    assert_eq!([down, slow].map(|it| w.status(it)), [503, 503]);
    assert!(w.requests.is_empty());
    w.assert_nothing_is_left();
}

#[test]
fn a_session_is_its_principals_alone() {
    let mut w = protected("read");
    let ann = w.join(Client::new(OLD).of("ann"), Over::Http);
    let bob = ann.of("bob");
    let tries = [w.send(&bob, "ping", json!({})), w.bare(&bob, "GET"), w.bare(&bob, "DELETE")];
    assert_eq!(tries.map(|it| w.status(it)), [404; 3]);
    w.send(&ann, "tools/call", json!({"name": "work"}));
    assert_eq!(w.request().principal().unwrap().id(), "ann");
}

#[test]
fn debug_shows_no_secret() {
    let keyed = config().key(KEY).unwrap().protect(Protection::keys());
    let (mut w, client) = (World::new(keyed.clone()), Client::new(NEW).of("later"));
    let channel =
        w.send(&client, "tools/call", json!({"name": "work", "arguments": {"pin": "later"}}));
    let principal =
        Principal::new("ann").with_claims(Json::encode(&json!({"token": "later"})).unwrap());
    w.act(|it, now| it.authorize(now, channel, Ok(principal.clone())));
    let shown = format!(
        "{:?}",
        (
            keyed,
            w.request(),
            &w.bearers,
            &w.endpoint,
            principal,
            client.head("GET", "/", &Value::Null)
        )
    );
    assert!(!shown.contains("later") && !shown.contains(KEY), "{shown}");
}
