//! Providers that depart from the standard: what is refused, which setting is named, and that it lasts.

use mcp_sansio::ErrorKind::{Http, InvalidInput, Unauthorized};
use mcp_sansio_oauth::{ClientAuth, LoginPrompt, OAuthConfig, Record};
use serde_json::{Value, json};

use crate::world::*;

const WITH_SETTINGS: &str = include_str!("record-v1-settings.json");

fn with_secret() -> OAuthConfig {
    OAuthConfig::new().client_id("mine").client_secret("SECRET-mine")
}

#[test]
fn a_refusal_in_the_redirect_names_its_setting() {
    let audience = format!("parameter audience={SERVER}");
    for (redirect, remedy) in [
        ("error=invalid_target", "omit_resource"),
        (
            "error=invalid_request&error_description=The+'resource'+parameter+is+bad",
            "omit_resource",
        ),
        ("error=consent_required", "parameter prompt="),
        ("error=access_denied&error_description=Admin+approval+is+needed", "parameter prompt="),
        ("error=invalid_request&error_description=No+audience+given", &audience),
        ("error=invalid_scope", "scopes"),
        ("error=access_denied&error_description=The+resource+owner+said+no", ""),
        ("error=access_denied&error_description=User+declined+to+consent", ""),
        ("code=c&iss=https://other.example", "accept_issuer https://other.example"),
    ] {
        let mut world = World::new();
        world.redirect = Some(redirect);
        let outcome = world.challenge(401, r#"Bearer scope="openid offline_access""#);
        assert_eq!(remedy_of(outcome), remedy, "{redirect}");
    }
}

#[test]
fn a_refusal_at_the_token_endpoint_names_its_setting() {
    let wants_id = json!({"error": "invalid_request", "error_description": "client_id: required"});
    for (config, status, body, remedy) in [
        (OAuthConfig::new(), 400, json!({"error": "invalid_target"}), "omit_resource"),
        (OAuthConfig::new().omit_resource(), 400, json!({"error": "invalid_target"}), "resource"),
        (with_secret(), 400, wants_id, "client_auth post"),
        (with_secret(), 401, json!("no"), "client_auth post"),
        (with_secret().client_auth(ClientAuth::Post), 401, json!({}), "client_auth basic"),
        (
            OAuthConfig::new().client_id("mine"),
            401,
            json!({"error": "invalid_client"}),
            "client_secret",
        ),
        (with_secret(), 400, json!({"error": "invalid_grant"}), ""),
        (with_secret(), 503, json!({"error": "invalid_client"}), ""),
    ] {
        let mut world = World::with(config);
        world.once(TOKEN, Reply::new(status, &body));
        assert_eq!(remedy_of(world.refuse()), remedy, "{body}");
    }

    let mut world = World::new().logged_in();
    world.restart(OAuthConfig::new().prompt(LoginPrompt::Never));
    world.ask().unwrap();
    world.once(TOKEN, Reply::new(400, json!({"error": "invalid_target"})));
    assert_eq!(remedy_of(world.refuse()), "omit_resource");
}

#[test]
fn a_refusal_of_metadata_names_its_setting() {
    for (document, name, value, remedy) in [
        (METADATA, "issuer", json!("https://id.example/"), "accept_issuer https://id.example/"),
        (METADATA, "code_challenge_methods_supported", Value::Null, "assume_pkce"),
        (METADATA, "code_challenge_methods_supported", json!(["plain"]), ""),
        (METADATA, "registration_endpoint", Value::Null, "client_id"),
        (METADATA, "token_endpoint", json!("https://[fe80::1]/"), "issuer https://id.example"),
        (RESOURCE_METADATA, "resource", json!("api://notes"), "resource api://notes"),
        (RESOURCE_METADATA, "resource", json!("https://other.example/SECRET"), "resource"),
    ] {
        let mut world = World::new();
        world.set(document, name, value);
        assert_eq!(remedy_of(world.refuse()), remedy);
    }
}

#[test]
fn an_address_that_the_embedder_refuses_names_the_issuer() {
    let refusal = mcp_sansio_oauth::check_address(&[], [10, 0, 0, 1].into()).unwrap_err();
    let mut world = World::new();
    world.once(TOKEN, Reply::Silence);
    world.refuse_and_wait();
    let input = mcp_sansio::Input::not_sent(world.channel, refusal.message());
    world.machine.handle_input(world.now, input);
    assert_eq!(remedy_of(world.run().unwrap()), "issuer https://id.example");
}

#[test]
fn pkce_is_assumed_only_of_a_provider_that_is_silent() {
    let mut world = World::with(OAuthConfig::new().assume_pkce());
    world.set(METADATA, "code_challenge_methods_supported", json!(["plain"]));
    assert_fails(world.refuse(), Unauthorized, "doesn't offer PKCE");
}

fn departing() -> World {
    let config = with_secret()
        .accept_issuer("https://other.example")
        .assume_pkce()
        .omit_resource()
        .parameter("audience", "a&state=b")
        .parameter("prompt", "")
        .client_auth(ClientAuth::Post)
        .scopes(["openid", "offline_access"])
        .resource_metadata("/about");
    let mut world = World::with(config);
    depart(&mut world);
    world
}

fn depart(world: &mut World) {
    world.set(METADATA, "issuer", "https://other.example");
    world.set(METADATA, "code_challenge_methods_supported", Value::Null);
    world.set(RESOURCE_METADATA, "scopes_supported", json!(["admin"]));
    let resource = world.documents.remove(RESOURCE_METADATA).unwrap();
    world.documents.insert("https://mcp.example/about".into(), resource);
}

#[test]
fn settings_are_stored_as_the_fixture_has_them() {
    let stored = departing().logged_in().stored.unwrap().encode();
    assert_eq!(stored, WITH_SETTINGS.replace("\r\n", "\n").trim_end());
}

#[test]
fn stored_settings_serve_refreshes_and_logins_until_they_are_overridden() {
    let mut world = World::new();
    depart(&mut world);
    world.stored = Some(Record::decode(WITH_SETTINGS.as_bytes()).unwrap());
    world.ask().unwrap();
    assert_eq!(world.refuse(), fresh(1));
    world.restart(OAuthConfig::new().prompt(LoginPrompt::AtOnce));
    assert_eq!(world.ask(), fresh(2));
    let (page, form) = (world.page(), &world.forms()[0]);
    assert_eq!([&page["audience"], &page["scope"]], ["a&state=b", "offline_access openid"]);
    assert!(!page.contains_key("prompt") && !page.contains_key("resource"));
    assert_eq!([&form["client_id"], &form["client_secret"]], ["mine", "SECRET-mine"]);

    let config = OAuthConfig::new().resource(SERVER).parameter("audience", "");
    world.restart(config.client_auth(ClientAuth::Basic).prompt(LoginPrompt::AtOnce));
    assert_eq!(world.ask(), fresh(3));
    assert!(world.page()["resource"] == SERVER && !world.page().contains_key("audience"));
    assert!(header(world.sent_to(TOKEN)[0], "Authorization").is_some());
}

#[test]
fn stored_settings_are_for_their_issuer_alone() {
    let mut world = departing().logged_in();
    world.restart(OAuthConfig::new().prompt(LoginPrompt::AtOnce));
    world.set("https://mcp.example/about", "authorization_servers", "https://new.example");
    let place = "https://new.example/.well-known/oauth-authorization-server";
    world.documents.insert(place.into(), metadata("https://other.example"));
    assert_fails(world.ask(), Unauthorized, "names https://other.example as its issuer");
}

#[test]
fn no_parameter_replaces_what_protects_a_login() {
    let names = "state State code_challenge code_challenge_method redirect_uri client_id \
                 response_type request_uri ";
    for (name, value) in names.split(' ').flat_map(|name| [(name, "x"), (name, "")]) {
        let mut world = World::with(OAuthConfig::new().parameter(name, value));
        assert_fails(world.refuse(), InvalidInput, "parameter");
        assert_eq!(world.urls(), [""; 0]);
    }
}

#[test]
fn a_refresh_names_the_granted_scopes_unless_that_is_refused() {
    let mut world = World::new();
    let mut reply = tokens(9);
    reply["scope"] = "read,write".into();
    world.once(TOKEN, Reply::new(200, json!({"ok": true, "authed_user": reply})));
    world.challenge(401, r#"Bearer scope="read write admin""#).unwrap();
    assert_fails(world.challenge(403, "Bearer scope=write"), Unauthorized, "only what it has");

    world.once(TOKEN, Reply::new(400, json!({"error": "invalid_request"})));
    assert_eq!(world.refuse(), fresh(1));
    let scopes: Vec<_> = world.forms()[1..].iter().map(|form| form.get("scope").cloned()).collect();
    assert_eq!(scopes, [Some("read,write".into()), None]);
}

#[test]
fn a_login_with_no_refresh_token_names_a_way_to_one() {
    for (scope, parameter) in
        [("read", "access_type=offline"), ("offline_access", "prompt=consent")]
    {
        let mut world = World::with(OAuthConfig::new().scopes([scope]));
        world.once(TOKEN, Reply::new(200, json!({"access_token": "a", "expires_in": 60})));
        world.refuse().unwrap();
        let remedy = world.stored.as_ref().unwrap().refresh_remedy().unwrap();
        assert_eq!(remedy.value(), Some(parameter));
        world.restart(OAuthConfig::new().prompt(LoginPrompt::Never));
        world.ask().unwrap();
        assert_eq!(remedy_of(world.refuse()), format!("prompt, parameter {parameter}"));
    }
    assert_eq!(World::new().logged_in().stored.unwrap().refresh_remedy(), None);
}

#[test]
fn a_client_that_may_not_prompt_names_all_that_a_login_would_need() {
    let never = || OAuthConfig::new().prompt(LoginPrompt::Never);
    for (challenge, remedy) in [
        ("Bearer", "prompt"),
        (&format!("Bearer resource_metadata=\"{RESOURCE_METADATA}\""), "prompt"),
        (
            "Bearer resource_metadata=/about, scope=read",
            "prompt, scopes read, resource_metadata /about",
        ),
    ] {
        assert_eq!(remedy_of(World::with(never()).challenge(401, challenge)), remedy);
    }

    // The provider chose the first scopes.
    let mut world = World::new();
    world.once(TOKEN, Reply::new(200, json!({"access_token": "a", "scope": "read"})));
    world.refuse().unwrap();
    world.restart(never());
    world.ask().unwrap();
    assert_eq!(remedy_of(world.challenge(403, "Bearer scope=write")), "prompt, scopes read write");

    let mut world = World::with(never());
    world.documents.clear();
    assert_eq!(remedy_of(world.refuse()), "Server::header");
}

#[test]
fn a_stored_issuer_serves_a_server_that_names_its_alias_or_none() {
    for listed in [Some(json!(["https://id.example/"])), Some(json!([])), None] {
        let mut world =
            World::with(OAuthConfig::new().issuer(ISSUER).accept_issuer("https://id.example/"));
        match listed {
            Some(listed) => world.set(RESOURCE_METADATA, "authorization_servers", listed),
            None => _ = world.documents.remove(RESOURCE_METADATA),
        }
        let mut world = world.logged_in();
        world.restart(OAuthConfig::new().prompt(LoginPrompt::Never));
        world.ask().unwrap();
        assert_eq!((world.refuse(), world.grants()), (fresh(2), vec!["refresh_token".into()]));
    }
}

#[test]
fn a_stored_issuer_is_replaced_only_by_the_user() {
    const NEW: &str = "https://new.example";
    let mut world = World::with(OAuthConfig::new().issuer(ISSUER)).logged_in();
    world.set(RESOURCE_METADATA, "authorization_servers", NEW);
    world.documents.insert(METADATA.replace(ISSUER, NEW), metadata(NEW));
    world.documents.insert(REGISTER.replace(ISSUER, NEW), json!({"client_id": "client-2"}));
    let at_once = || OAuthConfig::new().prompt(LoginPrompt::AtOnce);
    world.restart(at_once());
    assert_eq!(remedy_of(world.ask()), format!("issuer {NEW}"));
    assert_eq!(world.urls(), [RESOURCE_METADATA]);
    world.restart(at_once().issuer(NEW));
    assert_eq!(world.ask(), fresh(2));
}

#[test]
fn no_endpoint_is_guessed_after_trouble_that_is_told_in_a_200() {
    for (code, is_guessed) in [("ratelimited", false), ("not_found", true)] {
        let mut world = World::with(OAuthConfig::new().client_id("mine"));
        world.documents.clear();
        world.once(RESOURCE_METADATA, Reply::new(200, json!({"error": code})));
        match world.refuse() {
            outcome if is_guessed => assert_eq!(outcome, fresh(1)),
            outcome => assert_fails(outcome, Http, code),
        }
    }
}
