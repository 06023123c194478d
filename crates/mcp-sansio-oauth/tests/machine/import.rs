//! Going on with the tokens of another SDK.

use mcp_sansio::ErrorKind::{InvalidInput, Unauthorized};
use mcp_sansio_oauth::{ImportedTokens, LoginPrompt, OAuthConfig, Record};
use serde_json::json;

use crate::world::*;

const OTHER: &str = "https://other.example";

fn old() -> ImportedTokens {
    ImportedTokens::new("theirs", "SECRET-access-0").refresh_token("SECRET-refresh-0")
}

fn holding(config: OAuthConfig, tokens: ImportedTokens) -> World {
    assert!(!format!("{tokens:?}").contains("SECRET"));
    let mut world = World::with(config);
    let record = Record::import(tokens, None).unwrap().unwrap();
    world.stored = Some(Record::decode(record.encode().as_bytes()).unwrap());
    world
}

/// The server names another provider, which would take anything.
fn move_to_other(world: &mut World) {
    world.set(RESOURCE_METADATA, "authorization_servers", [OTHER]);
    world.documents.insert(METADATA.replace(ISSUER, OTHER), metadata(OTHER));
}

#[test]
fn they_serve_until_refused_and_are_then_refreshed_as_any_others() {
    let expiry = World::new().unix_time() + HOUR;
    for config in [
        OAuthConfig::new(),
        OAuthConfig::new().client_id("theirs"),
        OAuthConfig::new().issuer(ISSUER),
    ] {
        let mut world = holding(config, old().expires_at(expiry).scopes(["a b"]));
        assert_eq!(world.ask(), fresh(0));
        world.wait(HOUR);
        assert_eq!((world.ask(), world.requests.len()), (Ok(lasting(0)), 0));
        assert_eq!(world.refuse(), fresh(1));
        let form =
            "grant_type=refresh_token&refresh_token=SECRET-refresh-0&client_id=theirs&scope=a+b";
        assert_eq!(world.forms(), [fields(format!("{form}&resource={SERVER}").as_bytes())]);

        world.restart(OAuthConfig::new());
        world.wait(HOUR);
        assert_eq!((world.ask(), world.urls()), (fresh(2), vec![TOKEN]));
        assert!(world.logins.is_empty());
    }
}

#[test]
fn a_secret_is_sent_as_the_provider_lists() {
    let configured = OAuthConfig::new().client_id("theirs").client_secret("SECRET-client");
    for (config, secret) in [(OAuthConfig::new(), Some("SECRET-client")), (configured, None)] {
        let mut world = holding(config, old().client_secret(secret));
        world.set(METADATA, "token_endpoint_auth_methods_supported", ["client_secret_post"]);
        assert_eq!((world.ask(), world.refuse()), (Ok(lasting(0)), fresh(1)));
        assert_eq!(world.forms()[0]["client_secret"], "SECRET-client");
    }
}

#[test]
fn they_are_shown_to_one_issuer_only() {
    let never = || OAuthConfig::new().prompt(LoginPrompt::Never);
    let named = holding(never(), old().issuer(ISSUER));
    let pinned = holding(never().issuer(ISSUER), old());
    // This one has seen them, though nothing came of it.
    let mut first = holding(never(), old());
    first.once(TOKEN, Reply::new(503, ""));
    first.ask().unwrap();
    first.refuse().unwrap_err();
    first.restart(never());
    let mut again = holding(never(), old().issuer(ISSUER));
    again.stored = Record::import(old(), Some(&again.stored.unwrap().logged_out())).unwrap();

    for mut world in [named, pinned, first, again] {
        move_to_other(&mut world);
        world.ask().unwrap();
        assert_eq!(world.refuse().unwrap_err().kind(), Unauthorized);
        assert!(world.requests.iter().all(|it| it.body().is_empty()), "{:?}", world.urls());
    }
}

#[test]
fn discovery_keeps_its_guards_and_a_guess_binds_nothing() {
    let mut world = holding(OAuthConfig::new(), old().issuer(ISSUER));
    world.set(METADATA, "issuer", OTHER);
    world.ask().unwrap();
    assert_fails(world.refuse(), Unauthorized, "as its issuer");
    assert_eq!((world.forms().len(), world.trusted.len()), (0, 0));

    let mut world = holding(OAuthConfig::new().prompt(LoginPrompt::Never), old());
    world.once(RESOURCE_METADATA, Reply::new(404, ""));
    world.once("https://mcp.example/token", Reply::new(404, ""));
    world.ask().unwrap();
    world.refuse().unwrap_err();
    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(world.forms()[0]["refresh_token"], "SECRET-refresh-0");
}

#[test]
fn a_later_login_is_made_with_a_client_of_its_own_and_keeps_the_scopes() {
    for (config, client) in
        [(OAuthConfig::new(), "client-1"), (OAuthConfig::new().client_id("theirs"), "theirs")]
    {
        let mut world = holding(config, old().scopes(["a"]));
        world.once(TOKEN, Reply::new(400, json!({"error": "invalid_grant"})));
        assert_eq!((world.ask(), world.refuse()), (Ok(lasting(0)), fresh(1)));
        assert_eq!([&world.page()["client_id"], &world.page()["scope"]], [client, "a"]);
    }
}

#[test]
fn a_log_out_revokes_them_if_their_issuer_is_known() {
    for issuer in [Some(ISSUER), None] {
        let mut world =
            holding(OAuthConfig::new(), old().issuer(issuer).client_secret("SECRET-client"));
        world.set(METADATA, "revocation_endpoint", TOKEN);
        let record = world.stored.take().unwrap();
        assert!(!record.logged_out().encode().contains("SECRET"));
        world.machine.revoke(world.now, world.unix_time(), record);
        let outcome = world.run().unwrap();
        let sent = world.sent_to(TOKEN).into_iter().filter_map(|it| header(it, "Authorization"));
        assert_eq!(sent.count(), 2 * usize::from(issuer.is_some()));
        assert_eq!(outcome.is_ok(), issuer.is_some());
    }
}

#[test]
fn an_import_replaces_no_tokens_and_takes_no_bad_ones() {
    assert_eq!(Record::import(old(), World::new().logged_in().stored.as_ref()), Ok(None));
    for bad in [
        ImportedTokens::new("theirs", ""),
        ImportedTokens::new("theirs", "SECRET\r\nHost: a"),
        ImportedTokens::new("", "SECRET").refresh_token("SECRET"),
    ] {
        assert_eq!(Record::import(bad, None).unwrap_err().kind(), InvalidInput);
    }
}
