//! Finding the provider, and not believing everything that is found.

use mcp_sansio::Credential;
use mcp_sansio::ErrorKind::{Http, Unauthorized};
use mcp_sansio_oauth::OAuthConfig;
use serde_json::json;

use crate::world::*;

#[test]
fn nothing_is_fetched_until_the_server_asks() {
    let mut world = World::new();
    assert_eq!(world.ask(), Ok(Credential::default()));
    assert_eq!(world.urls(), [""; 0]);
}

#[test]
fn the_challenge_is_read_however_it_is_spelled() {
    for header in [
        r#"Bearer resource_metadata="https://mcp.example/m?a=b", scope="read""#,
        r#"bearer Scope = read ,RESOURCE_METADATA=https://mcp.example/m?a=b"#,
        r#"Bearer realm="a, \"b\" scope=no" scope="read" resource_metadata="/m?a=b""#,
        r#"Basic scope="no", Negotiate abc==, Bearer scope="read", resource_metadata="/m?a=b""#,
        r#"scope="read", resource_metadata="/m?a=b"#,
    ] {
        let mut world = World::new();
        assert_eq!(world.challenge(401, header), fresh(1), "{header}");
        assert_eq!(world.urls()[..2], ["https://mcp.example/m?a=b", RESOURCE_METADATA], "{header}");
        assert_eq!(world.page()["scope"], "read", "{header}");
    }
}

#[test]
fn each_place_is_tried_in_order_past_refusals_and_pages() {
    let (issuer, mut world) = ("https://id.example/tenant", World::new());
    let places = [
        RESOURCE_METADATA,
        "https://mcp.example/.well-known/oauth-protected-resource",
        "https://id.example/.well-known/oauth-authorization-server/tenant",
        "https://id.example/.well-known/openid-configuration/tenant",
        "https://id.example/tenant/.well-known/openid-configuration",
        "https://id.example/tenant/register",
    ];
    let resource = json!({"resource": "https://mcp.example", "authorization_servers": issuer});
    world.once(places[0], Reply::new(200, "<html>An app that answers any path</html>"));
    world.once(places[1], Reply::new(200, format!("\u{feff}{resource}")));
    world.once(places[2], Reply::new(401, metadata("https://wrong.example")));
    world.once(places[3], Reply::new(200, json!({"message": "not found"})));
    world.once(places[4], Reply::new(200, metadata(issuer)));
    world.once(places[5], Reply::new(201, json!({"client_id": 7})));

    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(world.urls()[..6], places);
    assert_eq!(world.page()["resource"], "https://mcp.example");
    assert_eq!(world.page()["client_id"], "7");
}

#[test]
fn a_place_that_fails_is_passed_over() {
    let others = [
        (RESOURCE_METADATA, "https://mcp.example/.well-known/oauth-protected-resource"),
        (METADATA, "https://id.example/.well-known/openid-configuration"),
    ];
    let failures =
        [Reply::new(500, ""), Reply::Unreachable, Reply::new(302, "").with("Location", "ftp://x")];
    for ((place, other), failure) in
        others.into_iter().flat_map(|it| failures.clone().map(|f| (it, f)))
    {
        let mut world = World::new();
        world.documents.insert(other.into(), world.documents[place].clone());
        world.once(place, failure);
        assert_eq!((world.refuse(), world.diagnostics.len()), (fresh(1), 1));
    }
    let hint = r#"Bearer resource_metadata="http://mcp.example/behind-a-proxy""#;
    assert_eq!(World::new().challenge(401, hint), fresh(1));
}

#[test]
fn nothing_is_guessed_after_an_outage_which_is_not_final() {
    for place in [RESOURCE_METADATA, METADATA] {
        let mut world = World::new();
        world.once(place, Reply::new(503, ""));
        assert_fails(world.refuse(), Http, "HTTP 503");
        assert!(world.urls().iter().all(|url| url.contains("/.well-known/")));
        assert_eq!(world.refuse(), fresh(1));
    }
}

#[test]
fn a_server_of_march_2025_is_its_own_provider() {
    let mut world = World::new();
    let mut own = metadata("https://mcp.example/oauth");
    own["issuer"] = "https://mcp.example/".into();
    world.documents = [
        ("https://mcp.example/.well-known/oauth-authorization-server".into(), own),
        ("https://mcp.example/oauth/register".into(), json!({"client_id": "c"})),
    ]
    .into();
    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(world.urls().last(), Some(&"https://mcp.example/oauth/token"));
    assert_eq!(header(&world.requests[2], "MCP-Protocol-Version"), Some("2025-03-26"));
    assert_eq!(world.page()["resource"], SERVER);
}

#[test]
fn with_no_metadata_the_default_endpoints_are_tried() {
    let mut world = World::new();
    world.documents.clear();
    assert_fails(world.refuse(), Unauthorized, "has no OAuth metadata");

    world.once("https://mcp.example/register", Reply::new(201, json!({"client_id": "c"})));
    assert_eq!(world.refuse(), fresh(1));
    assert!(world.logins[0].url().as_str().starts_with("https://mcp.example/authorize?"));
}

#[test]
fn a_named_provider_with_no_metadata_is_not_guessed_at() {
    let mut world = World::new();
    world.documents.remove(METADATA);
    assert_fails(world.refuse(), Unauthorized, "https://id.example has no metadata");
}

#[test]
fn the_resource_must_cover_the_server_and_is_sent_as_written() {
    for resource in
        ["HTTPS://MCP.example:443/v1/mcp/", "https://mcp.example/v1", "https://mcp.example/"]
    {
        let mut world = World::new();
        world.set(RESOURCE_METADATA, "resource", resource);
        assert_eq!(world.refuse(), fresh(1));
        assert_eq!([&world.page()["resource"], &world.forms()[0]["resource"]], [resource; 2]);
    }
    for resource in [
        "https://other.example/v1/mcp",
        "https://mcp.example:8443/v1/mcp",
        "http://mcp.example/v1/mcp",
        "https://mcp.example/v1/m",
        "https://mcp.example/v1/mcp/SECRET",
        "https://mcp.example/v1/mcp?tenant=2",
        "https://mcp.example/v1/mcp#part",
        "api://mcp",
    ] {
        let mut world = World::new();
        world.set(RESOURCE_METADATA, "resource", resource);
        assert_fails(world.refuse(), Unauthorized, "doesn't match");
        assert_eq!(world.urls(), [RESOURCE_METADATA]);
    }
}

#[test]
fn the_resource_can_be_overridden_or_left_out() {
    let mut world = World::with(OAuthConfig::new().resource("api://mcp"));
    world.set(RESOURCE_METADATA, "resource", "api://mcp");
    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(world.forms()[0]["resource"], "api://mcp");

    let mut world = World::with(OAuthConfig::new().omit_resource());
    assert_eq!(world.refuse(), fresh(1));
    assert!(!world.page().contains_key("resource") && !world.forms()[0].contains_key("resource"));
}

#[test]
fn the_issuer_must_match_to_the_letter_or_by_an_alias() {
    for claimed in ["https://id.example/", "https://ID.example", "https://other.example"] {
        let mut world = World::new();
        world.set(METADATA, "issuer", claimed);
        assert_fails(world.refuse(), Unauthorized, &format!("names {claimed} as its issuer"));
        assert_eq!(world.urls(), [RESOURCE_METADATA, METADATA]);
    }
    let mut world = World::with(OAuthConfig::new().issuer_alias(ISSUER, "https://id.example/"));
    world.set(METADATA, "issuer", "https://id.example/");
    world.redirect = Some("code=c&iss=https://id.example/");
    assert_eq!(world.refuse(), fresh(1));
}

#[test]
fn a_pinned_issuer_is_the_only_one_that_is_asked() {
    let mut world = World::with(OAuthConfig::new().issuer(ISSUER));
    world.set(RESOURCE_METADATA, "authorization_servers", json!(["https://other.example"]));
    assert_fails(world.refuse(), Unauthorized, "not the configured https://id.example");
    assert_eq!(world.urls(), [RESOURCE_METADATA]);

    world.set(RESOURCE_METADATA, "authorization_servers", json!(["https://other.example", ISSUER]));
    assert_eq!(world.refuse(), fresh(1));
}

#[test]
fn no_url_from_a_peer_may_be_plain_http_or_of_another_scheme() {
    let places = [
        (RESOURCE_METADATA, "authorization_servers"),
        (METADATA, "authorization_endpoint"),
        (METADATA, "token_endpoint"),
        (METADATA, "registration_endpoint"),
    ];
    for (url, words) in [
        ("http://id.example/x", "OAuth needs https"),
        ("http://localhost.id.example/x", "OAuth needs https"),
        ("http://127.0.0.1:4000/x", "OAuth needs https"),
        ("file:///notes.txt", "not a valid URL"),
        ("javascript:void(0)//https://id.example", "not a valid URL"),
        ("https://id.example/a%zz", "not a valid URL"),
    ] {
        for (document, name) in places {
            let mut world = World::new();
            world.set(document, name, url);
            assert_fails(world.refuse(), Unauthorized, words);
            assert!(world.logins.is_empty() && world.urls().last() == Some(&document));
        }
        let hint = format!("Bearer resource_metadata=\"{url}\"");
        let mut world = World::new();
        world.documents.remove(RESOURCE_METADATA);
        assert_fails(world.challenge(401, &hint), Unauthorized, words);
    }
}

#[test]
fn a_server_on_plain_http_works_until_it_wants_a_token() {
    let mut world = World::at("http://mcp.example/v1/mcp", OAuthConfig::new());
    world.stored = World::new().logged_in().stored;
    assert_eq!(world.ask(), Ok(Credential::default()));
    assert_fails(world.refuse(), Unauthorized, "OAuth needs https");
    assert_eq!(world.urls(), [""; 0]);
}

#[test]
fn a_new_issuer_is_shown_nothing_of_the_old() {
    let mut world = World::new().logged_in();
    world.set(RESOURCE_METADATA, "authorization_servers", json!(["https://new.example"]));
    let place = "https://new.example/.well-known/oauth-authorization-server";
    world.documents.insert(place.into(), metadata("https://new.example"));
    world.documents.insert("https://new.example/register".into(), json!({"client_id": "client-2"}));

    assert_eq!(world.refuse(), fresh(2));
    assert_eq!(world.page()["client_id"], "client-2");
    let bodies = format!("{:?}", world.requests.iter().map(|r| r.body()).collect::<Vec<_>>());
    assert!(!bodies.contains("client-1") && !bodies.contains("refresh-1"), "{bodies}");
}

#[test]
fn a_configured_client_stays_with_its_first_issuer() {
    let mut world =
        World::with(OAuthConfig::new().client_id("mine").client_secret("SECRET")).logged_in();
    world.set(RESOURCE_METADATA, "authorization_servers", json!(["https://new.example"]));
    let place = "https://new.example/.well-known/oauth-authorization-server";
    world.documents.insert(place.into(), metadata("https://new.example"));

    assert_fails(world.refuse(), Unauthorized, "belongs to the issuer https://id.example");
    assert_eq!(world.urls(), [RESOURCE_METADATA, place]);
}
