//! The rules for every exchange: deadlines, sizes, redirects, cookies and encodings.

use std::time::Duration;

use mcp_sansio::ErrorKind::{InvalidReply, Limit, Timeout, Unauthorized};
use mcp_sansio_oauth::{Authorizer, OAuthConfig};
use serde_json::json;

use crate::world::*;

const EACH_STEP: [&str; 4] = [RESOURCE_METADATA, METADATA, REGISTER, TOKEN];

fn redirect_to(location: &str) -> Reply {
    Reply::new(307, "").with("Location", location)
}

#[test]
fn each_exchange_ends_at_its_deadline_and_the_next_attempt_works() {
    for url in EACH_STEP {
        let mut world = World::new();
        world.once(url, Reply::Silence);
        world.refuse_and_wait();
        assert_eq!(world.wait(Duration::from_millis(29_999)), None);
        let outcome = world.wait(Duration::from_millis(1)).unwrap();
        assert_fails(outcome, Timeout, "30s; to wait longer, use OAuthConfig::step_timeout");
        assert_eq!(world.refuse(), fresh(1));
    }
}

#[test]
fn a_redirect_buys_no_time() {
    let mut world = World::new();
    world.once(METADATA, Reply::Silence);
    world.once("https://id.example/moved", Reply::Silence);
    world.refuse_and_wait();
    let deadline = world.machine.poll_timeout();
    world.wait(Duration::from_secs(20));
    world.reply(world.channel, redirect_to("/moved"));
    assert_eq!((world.run(), world.machine.poll_timeout()), (None, deadline));
}

#[test]
fn an_oversized_reply_is_refused_by_its_head_or_as_it_comes() {
    for url in EACH_STEP {
        let announced = Reply::new(200, "").with("Content-Length", "1001");
        for reply in [announced, Reply::new(200, " ".repeat(1001))] {
            let mut world = World::with(OAuthConfig::new().max_reply_bytes(1000));
            world.once(url, reply);
            assert_fails(
                world.refuse(),
                Limit,
                "1000 bytes; to take more, use OAuthConfig::max_reply_bytes",
            );
        }
    }
    let mut world = World::with(OAuthConfig::new().max_reply_bytes(1000));
    world.once(TOKEN, Reply::new(200, format!("{:1000}", tokens(5).to_string())));
    assert_eq!(world.refuse(), fresh(5));
}

#[test]
fn a_page_of_any_size_or_encoding_is_only_a_miss() {
    let page = Reply::new(200, " ".repeat(2000)).with("Content-Type", "text/html");
    for page in [page.clone(), page.with("Content-Encoding", "gzip")] {
        let mut world = World::with(OAuthConfig::new().max_reply_bytes(1000));
        world.once("https://mcp.example/hint", page);
        assert_eq!(world.challenge(401, "Bearer resource_metadata=/hint"), fresh(1));
    }
}

#[test]
fn an_encoding_that_comes_unasked_is_named() {
    let mut world = World::new();
    world.once(TOKEN, Reply::new(200, "").with("Content-Encoding", "br"));
    assert_fails(world.refuse(), InvalidReply, "the encoding br");
    for request in &world.requests {
        assert_eq!(header(request, "Accept-Encoding"), Some("identity"));
        assert!(header(request, "User-Agent").unwrap().starts_with("mcp-sansio/"));
    }
}

#[test]
fn a_redirect_within_the_origin_keeps_the_whole_request() {
    let mut world = World::with(OAuthConfig::new().client_id("mine").client_secret("SECRET"));
    world.once(TOKEN, Reply::new(302, "").with("Location", "/v2/token"));
    assert_eq!(world.refuse(), fresh(1));
    let [.., first, second] = &world.requests[..] else { panic!() };
    assert_eq!((second.method(), second.url().target()), ("POST", "/v2/token"));
    assert!(first.headers().eq(second.headers()) && first.body() == second.body());
}

#[test]
fn a_303_is_followed_with_get_and_only_within_the_origin() {
    let see = |target| Reply::new(303, "").with("Location", target);
    let mut world = World::new();
    world.once(TOKEN, see("/outcome"));
    world.once("https://id.example/outcome", Reply::new(200, tokens(7)));
    assert_eq!(world.refuse(), fresh(7));
    let last = world.requests.last().unwrap();
    assert_eq!((last.method(), last.body().len(), header(last, "Content-Type")), ("GET", 0, None));

    world.once(TOKEN, see("/outcome"));
    world.once("https://id.example/outcome", see("https://other.example/token"));
    assert_fails(world.refuse(), Unauthorized, "to another origin");
}

#[test]
fn the_users_headers_and_the_sessions_cookies_go_to_the_servers_origin_alone() {
    let mut world = World::new();
    let headers =
        [("X-Gate", "SECRET"), ("user-agent", "mine"), ("Cookie", "a=1"), ("Accept", "x")];
    let machine = Authorizer::new(SERVER.parse().unwrap(), OAuthConfig::new(), [1; 32]);
    world.machine = headers.iter().fold(machine, |it, (name, value)| it.with_header(name, value));
    world.machine.observe(&mcp_sansio::Input::head(1.into(), 401, [("Set-Cookie", "b=2; Path=/")]));
    world.set(METADATA, "token_endpoint", "https://mcp.example/token");
    let moved = "https://cdn.example/metadata";
    world.documents.insert(moved.into(), world.documents[RESOURCE_METADATA].clone());
    world.once(RESOURCE_METADATA, redirect_to(moved));
    world.refuse().unwrap();
    assert_eq!(world.requests.len(), 5);
    for request in &world.requests {
        let sent = ["X-Gate", "user-agent", "Cookie"].map(|name| header(request, name));
        let is_home = request.url().host() == "mcp.example";
        assert_eq!(sent, ["SECRET", "mine", "a=1; b=2"].map(|value| is_home.then_some(value)));
        assert_eq!(header(request, "User-Agent").is_none(), is_home);
        assert_eq!(header(request, "Accept"), Some("application/json"));
    }
}

#[test]
fn credentials_follow_no_redirect_to_another_origin() {
    for url in [REGISTER, TOKEN] {
        for target in [
            "https://other.example/token",
            "https://id.example:444/token",
            "http://id.example/token",
        ] {
            let mut world = World::new();
            world.once(url, redirect_to(target));
            assert_fails(world.refuse(), Unauthorized, "redirect");
            assert_eq!(world.urls().last(), Some(&url));
        }
    }
}

#[test]
fn a_loop_of_redirects_ends() {
    let mut world = World::new();
    (0..10).for_each(|_| world.once(METADATA, redirect_to(METADATA)));
    assert_fails(world.refuse(), Limit, "more than 5 times");
    assert_eq!(world.sent_to(METADATA).len(), 6);
}

#[test]
fn a_cookie_returns_only_to_its_origin() {
    let mut world = World::new();
    let elsewhere = "https://cdn.example/metadata";
    world.once(METADATA, redirect_to(elsewhere).with("Set-Cookie", "node=7; Path=/"));
    world.once(elsewhere, Reply::new(200, metadata(ISSUER)));
    assert_eq!(world.refuse(), fresh(1));
    let cookies: Vec<_> = world.requests.iter().map(|request| header(request, "Cookie")).collect();
    assert_eq!(cookies, [None, None, None, Some("node=7"), Some("node=7")]);
}

#[test]
fn an_error_that_echoes_the_request_is_cleaned_and_cut() {
    let mut world = World::with(OAuthConfig::new().client_id("mine").client_secret("SECRET/1"));
    let echo = format!("SECRET-code, SECRET/1, SECRET%2F1 {}", "x".repeat(5000));
    world
        .once(TOKEN, Reply::new(400, json!({"error": "invalid_grant", "error_description": echo})));
    let message = world.refuse().unwrap_err().to_string();
    assert!(
        message.contains("invalid_grant ([secret], [secret], [secret]") && message.len() < 500,
        "{message}"
    );
}

#[test]
fn scopes_past_the_limit_open_no_login() {
    let mut world = World::new();
    let scopes: Vec<_> = (0..5000).map(|number| format!("scope-{number}")).collect();
    world.set(RESOURCE_METADATA, "scopes_supported", scopes.clone());
    assert_fails(world.refuse(), Limit, "longer than 32 KiB");
    assert!(world.logins.is_empty());
    world.set(RESOURCE_METADATA, "scopes_supported", &scopes[..2500]);
    assert_eq!(world.refuse(), fresh(1));
}
