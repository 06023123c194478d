//! The lines that tell of each exchange.

use std::iter;

use mcp_sansio_oauth::OAuthConfig;
use serde_json::json;

use crate::world::{REGISTER, Reply, TOKEN, World};

fn lines(world: &mut World) -> String {
    Vec::from_iter(iter::from_fn(|| world.machine.poll_record())).join("\n")
}

/// What is written of a login, whatever comes of it.
fn login(mut world: World) -> String {
    world.machine.start_recording();
    let _ = world.refuse();
    let lines = lines(&mut world);
    assert!(!lines.contains("SECRET"), "{lines}");
    lines
}

#[test]
fn nothing_is_written_unasked() {
    assert_eq!(lines(&mut World::new().logged_in()), "");
}

#[test]
fn each_step_is_told_without_its_secrets() {
    let mut world = World::new();
    world.set(REGISTER, "client_secret", "SECRET-of-the-client");
    world.set(REGISTER, "registration_access_token", "SECRET-to-manage");
    let lines = login(world);
    for told in [
        "authorization_servers",
        "token_endpoint",
        "client-1",
        "code_verifier=[hidden]",
        "token_type",
    ] {
        assert!(lines.contains(told), "no {told} in {lines}");
    }
}

#[test]
fn a_token_is_hidden_in_any_form_and_under_any_name() {
    for (status, body) in [
        (
            200,
            json!({"authed_user": {"key": ["SECRET-1"], "jwt": "SECRET-2", "pin": "SECRET"}})
                .to_string(),
        ),
        (200, json!({"access_token": "SECRET-1", "message": "here is SECRET-1"}).to_string()),
        (200, "access_token=SECRET-1&scope=read&own=SECRET-2".into()),
        (200, "SECRET-bare".into()),
        (200, "\"SECRET-quoted\"".into()),
        (200, r#"{"access_token":"SECRET-cut"#.into()),
        (200, "<token>SECRET-1</token>".into()),
    ] {
        let mut world = World::new();
        world.once(TOKEN, Reply::new(status, body));
        assert!(login(world).contains(&format!("HTTP {status}")));
    }
}

#[test]
fn an_error_is_told_without_what_it_echoes() {
    let echo = "no luck with SECRET-code and SECRET/of+mine";
    for body in
        [json!({"error": "invalid_grant", "error_description": echo}).to_string(), echo.into()]
    {
        let mut world =
            World::with(OAuthConfig::new().client_id("mine").client_secret("SECRET/of+mine"));
        world.once(TOKEN, Reply::new(400, body).with("WWW-Authenticate", echo));
        assert!(login(world).contains("no luck with [secret] and [secret]"));
    }
}

#[test]
fn a_key_in_the_servers_url_is_hidden_and_a_failure_is_told() {
    let world =
        World::at("https://mcp.example/SECRET0123456789/mcp?key=SECRET-2", OAuthConfig::new());
    assert!(login(world).contains("oauth-protected-resource/[secret]/mcp"));
    let mut world = World::new();
    world.once(TOKEN, Reply::Unreachable);
    assert!(login(world).contains("no reply: "));
}
