//! Which scopes are asked for, and how often.

use mcp_sansio::ErrorKind::Unauthorized;
use mcp_sansio_oauth::OAuthConfig;
use serde_json::json;

use crate::world::*;

fn step_up(world: &mut World, scope: &str) -> Outcome {
    world.challenge(403, &format!(r#"Bearer error="insufficient_scope", scope="{scope}""#))
}

#[test]
fn the_challenge_comes_before_the_listing_and_the_config_replaces_that() {
    for (config, challenge, listed, expected) in [
        (OAuthConfig::new(), "Bearer scope=read", json!(["a", "b"]), Some("read")),
        (OAuthConfig::new(), "Bearer", json!(["a", "b"]), Some("a b")),
        (OAuthConfig::new(), "Bearer scope=\"\"", json!(null), None),
        (OAuthConfig::new().scopes(["mine"]), "Bearer", json!(["a", "b"]), Some("mine")),
        (OAuthConfig::new().scopes(["mine"]), "Bearer scope=read", json!(null), Some("mine read")),
    ] {
        let mut world = World::with(config);
        world.set(RESOURCE_METADATA, "scopes_supported", listed);
        world.challenge(401, challenge).unwrap();
        assert_eq!(world.page().get("scope").map(String::as_str), expected);
    }
}

#[test]
fn offline_access_is_added_where_the_provider_lists_it() {
    for (challenge, scope, prompt) in [
        ("Bearer scope=read", Some("offline_access read"), None),
        ("Bearer scope=openid", Some("offline_access openid"), Some("consent")),
        ("Bearer", None, None),
    ] {
        let mut world = World::new();
        world.set(METADATA, "scopes_supported", json!(["offline_access"]));
        world.challenge(401, challenge).unwrap();
        let page = world.page();
        assert_eq!(
            ["scope", "prompt"].map(|name| page.get(name).map(String::as_str)),
            [scope, prompt]
        );
    }
}

#[test]
fn a_step_up_logs_in_and_keeps_the_earlier_scopes() {
    let mut world = World::new();
    world.challenge(401, "Bearer scope=read").unwrap();
    world.restart(OAuthConfig::new());
    world.ask().unwrap();
    assert_eq!(step_up(&mut world, "write"), fresh(2));
    assert_eq!(world.page()["scope"], "read write");
    assert_eq!(world.grants(), ["authorization_code"]);
}

#[test]
fn a_scope_that_is_held_is_not_asked_for_again() {
    let mut world = World::new().logged_in();
    step_up(&mut world, "admin").unwrap();
    for _ in 0..2 {
        assert_fails(step_up(&mut world, "admin"), Unauthorized, "only what it has: admin");
    }
    assert_eq!(world.logins.len(), 2);
}

#[test]
fn a_scope_that_was_withheld_is_asked_for_once_a_call() {
    let mut world = World::new().logged_in();
    world.once(TOKEN, Reply::new(200, json!({"access_token": "a", "scope": "read"})));
    step_up(&mut world, "admin").unwrap();
    assert_fails(step_up(&mut world, "admin"), Unauthorized, "not granted: admin");
    assert_eq!(step_up(&mut world, "admin"), fresh(2));
}

#[test]
fn a_server_that_keeps_naming_new_scopes_gets_three_logins() {
    let mut world = World::new().logged_in();
    for scope in ["a", "b", "c"] {
        step_up(&mut world, scope).unwrap();
    }
    assert_fails(step_up(&mut world, "d"), Unauthorized, "after 3 tries");
}
