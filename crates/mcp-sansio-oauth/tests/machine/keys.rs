//! A key in the server's URL stays with the server.

use mcp_sansio_oauth::{IdentityProvider, OAuthConfig, Record};
use serde_json::json;

use crate::world::*;

const ROOT_METADATA: &str = "https://mcp.example/.well-known/oauth-protected-resource";

/// A server that has no metadata of its own, and whose provider is elsewhere.
fn undescribed(server: &str, config: OAuthConfig) -> World {
    let mut world = World::at(server, config.issuer(ISSUER));
    world.documents.remove(RESOURCE_METADATA);
    world
}

#[track_caller]
fn assert_key_stayed_home(world: &World) {
    let abroad = world.requests.iter().filter(|request| request.url().host() != "mcp.example");
    let mut heard: String =
        abroad.map(|it| format!("{} {:?}", it.url().as_str(), it.body())).collect();
    heard.extend(world.logins.iter().map(|login| login.url().as_str()));
    assert!(heard.contains("/token") && !heard.contains("k3y"), "{heard}");
}

#[test]
fn with_no_metadata_the_resource_ends_before_whatever_may_be_a_key() {
    let identity_provider =
        IdentityProvider::new("https://sso.example/token".parse().unwrap(), "me");
    for (server, resource) in [
        ("https://mcp.example/mcp?api_key=k3y", "https://mcp.example/mcp"),
        ("https://mcp.example/api/v2/sse/?k3y#k3y", "https://mcp.example/api/v2/sse/"),
        ("https://mcp.example/api/k3y/mcp", "https://mcp.example/api"),
        ("https://mcp.example/mcp;k3y", "https://mcp.example"),
        ("https://mcp.example:443?k3y/mcp", "https://mcp.example:443"),
    ] {
        let known = OAuthConfig::new().client_id("mine");
        let enterprise = known.clone().enterprise(identity_provider.clone());
        for config in [OAuthConfig::new(), known.client_credentials(), enterprise] {
            let mut world = undescribed(server, config);
            world.refuse().unwrap();
            world.wait(HOUR);
            world.ask().unwrap();
            let sent: Vec<_> = world.forms().iter().map(|form| form["resource"].clone()).collect();
            assert_eq!(sent, [resource; 2]);
            assert_key_stayed_home(&world);
        }
    }
}

#[test]
fn a_resource_that_the_metadata_names_is_sent_whole() {
    let server = "https://mcp.example/notes/mcp?tenant=7";
    let mut world = World::at(server, OAuthConfig::new());
    let named = json!({"resource": server, "authorization_servers": [ISSUER]});
    world.documents.insert(ROOT_METADATA.into(), named);
    world.refuse().unwrap();
    world.wait(HOUR);
    assert_eq!(world.ask(), fresh(2));
    assert_eq!([&world.page()["resource"], &world.forms()[1]["resource"]], [server; 2]);
}

#[test]
fn a_redirect_that_repeats_the_key_to_another_origin_is_a_miss() {
    for target in ["/mcp?key=k3y", "/k3y/mcp"] {
        let mut world = World::at(&format!("https://mcp.example{target}"), OAuthConfig::new());
        for place in [target, ""] {
            let moved = format!("https://cdn.example/about{place}");
            world.once(
                &format!("{ROOT_METADATA}{place}"),
                Reply::new(302, "").with("Location", &moved),
            );
        }
        let named = json!({"resource": "https://mcp.example", "authorization_servers": [ISSUER]});
        world.documents.insert("https://cdn.example/about".into(), named);
        assert_eq!(world.refuse(), fresh(1));
        assert_key_stayed_home(&world);
    }
}

#[test]
fn a_stored_resource_with_a_key_is_sent_only_if_the_metadata_names_it() {
    let server = "https://mcp.example/v1/mcp?key=k3y";
    for is_named in [false, true] {
        let mut world = undescribed(server, OAuthConfig::new());
        if is_named {
            world.documents.insert(ROOT_METADATA.into(), json!({"resource": server}));
        }
        let stored = include_str!("record-v1.json").replace(SERVER, server);
        world.stored = Some(Record::decode(stored.as_bytes()).unwrap());
        world.wait(HOUR);
        assert_eq!([world.ask(), world.refuse()], [Ok(lasting(9)), fresh(1)]);
        world.wait(HOUR);
        assert_eq!(world.ask(), fresh(2));
        for form in world.forms() {
            assert_eq!(form.get("resource").map(String::as_str), is_named.then_some(server));
        }
    }
}
