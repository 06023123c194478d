//! Registration, the login page, and its redirect.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use mcp_sansio::Credential;
use mcp_sansio::ErrorKind::Unauthorized;
use mcp_sansio_oauth::{LoginPrompt, OAuthConfig, Verdict};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::world::*;

const METHODS: &str = "token_endpoint_auth_methods_supported";

#[test]
fn a_first_login_registers_and_proves_its_code() {
    let mut world = World::new();
    world.set(METADATA, "authorization_endpoint", "https://id.example/authorize?policy=a");
    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(world.urls(), [RESOURCE_METADATA, METADATA, REGISTER, TOKEN]);

    let registration: Value = serde_json::from_slice(world.requests[2].body()).unwrap();
    assert_eq!(registration["redirect_uris"], json!([REDIRECT]));
    assert_eq!(registration["application_type"], "native");
    assert_eq!(registration["grant_types"], json!(["authorization_code", "refresh_token"]));

    let (page, form) = (world.page(), &world.forms()[0]);
    assert_eq!([&page["policy"], &page["code_challenge_method"]], ["a", "S256"]);
    assert_eq!(
        page["code_challenge"],
        URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]))
    );
    assert_ne!(page["state"], form["code_verifier"]);
    assert_eq!(form["code"], "SECRET-code");
    for (name, value) in
        [("client_id", "client-1"), ("redirect_uri", REDIRECT), ("resource", SERVER)]
    {
        assert_eq!([&page[name], &form[name]], [value; 2]);
    }
    assert!(world.stored.unwrap().has_tokens());
}

#[test]
fn the_seed_alone_decides_the_secrets() {
    let mut world = World::new().logged_in();
    assert_eq!(world.logins, World::new().logged_in().logins);
    world.stored = None;
    world.restart(OAuthConfig::new());
    world.refuse().unwrap();
    assert_ne!(world.logins[0], world.logins[1]);
}

#[test]
fn a_provider_without_pkce_is_refused() {
    for methods in [json!(null), json!(["plain"])] {
        let mut world = World::new();
        world.set(METADATA, "code_challenge_methods_supported", methods);
        assert_fails(world.refuse(), Unauthorized, "PKCE");
    }
}

#[test]
fn a_stray_redirect_leaves_the_login_open() {
    let mut world = World::new();
    world.redirect = None;
    world.refuse_and_wait();
    let login = world.logins[0].clone();
    for stray in ["", "/favicon.ico", "/callback?error=access_denied", "/callback?state=x&code=c"] {
        assert!(matches!(login.judge(stray), Verdict::Stray(_)));
        world.machine.handle_redirect(world.now, world.channel, stray);
        assert_eq!(world.run(), None);
    }
    let pasted = format!(" \"{}#_=_\"\r\n", redirect(&login, "code=c"));
    assert_eq!(login.judge(&pasted), Verdict::Granted);
    world.machine.handle_redirect(world.now, world.channel, &pasted);
    assert_eq!(world.run(), Some(fresh(1)));
    assert_eq!(world.forms()[0]["code"], "c");
}

#[test]
fn the_redirect_must_come_from_the_issuer() {
    for (advertised, redirect, accepted) in [
        (true, "code=c&iss=https%3A%2F%2Fid.example", true),
        (false, "code=c", true),
        (true, "code=c", false),
        (true, "code=c&iss=https://id.example/", false),
        (false, "code=c&iss=https://other.example", false),
        (false, "code=c&iss=", false),
        (false, "error=SECRET-lure&iss=https://other.example", false),
    ] {
        let mut world = World::new();
        world.set(METADATA, "authorization_response_iss_parameter_supported", advertised);
        world.redirect = Some(redirect);
        if accepted {
            assert_eq!(world.refuse(), fresh(1));
        } else {
            assert_fails(world.refuse(), Unauthorized, "where https://id.example was expected");
            assert!(world.forms().is_empty());
        }
    }
}

#[test]
fn a_denial_is_quoted_as_plain_text_and_is_not_final() {
    let mut world = World::new();
    world.redirect = Some("error=access_denied&error_description=no%1B[2J%0D%0Away%E2%80%AE");
    assert_fails(world.refuse(), Unauthorized, "refused: access_denied (no [2J way)");
    world.redirect = Some("code=c");
    assert_eq!(world.refuse(), fresh(1));
}

#[test]
fn a_cancelled_login_is_released_and_its_redirect_is_worthless() {
    let mut world = World::new();
    world.redirect = None;
    world.refuse_and_wait();
    world.machine.cancel();
    assert_eq!(world.run(), None);
    assert!(world.open.is_empty());

    world.refuse_and_wait();
    for (login, outcome) in [(0, None), (1, Some(fresh(1)))] {
        let redirect = redirect(&world.logins[login], "code=c");
        world.machine.handle_redirect(world.now, world.channel, &redirect);
        assert_eq!(world.run(), outcome);
    }
}

#[test]
fn a_configured_client_comes_before_a_document_and_that_before_registering() {
    let url = "https://app.example/client.json";
    let with_document = OAuthConfig::new().client_metadata_url(url.parse().unwrap());
    for (config, supported, id) in [
        (with_document.clone().client_id("mine"), true, "mine"),
        (with_document.clone(), true, url),
        (with_document, false, "client-1"),
    ] {
        let mut world = World::with(config);
        world.set(METADATA, "client_id_metadata_document_supported", supported);
        assert_eq!(world.refuse(), fresh(1));
        assert_eq!(world.page()["client_id"], id);
        assert_eq!(world.sent_to(REGISTER).len(), usize::from(!supported));
    }
}

#[test]
fn having_no_way_to_a_client_id_is_explained() {
    let mut world = World::new();
    world.once(REGISTER, Reply::new(400, json!({"error": "invalid_redirect_uri"})));
    assert_fails(
        world.refuse(),
        Unauthorized,
        "gave no client id (HTTP 400): invalid_redirect_uri",
    );
    world.set(METADATA, "registration_endpoint", Value::Null);
    assert_fails(world.refuse(), Unauthorized, "use OAuthConfig::client_id");
}

#[test]
fn a_secret_is_sent_in_one_way_that_the_provider_takes() {
    let basic = format!("Basic {}", STANDARD.encode("my+id:SECRET%3A%26"));
    for (methods, in_header, in_body) in [
        (json!(null), Some(&*basic), None),
        (json!(["client_secret_post", "client_secret_basic"]), Some(&*basic), None),
        (json!(["client_secret_post"]), None, Some("SECRET:&")),
        (json!(["none"]), None, None),
    ] {
        let mut world =
            World::with(OAuthConfig::new().client_id("my id").client_secret("SECRET:&"));
        world.set(METADATA, METHODS, methods);
        assert_eq!(world.refuse(), fresh(1));
        assert_eq!(header(world.sent_to(TOKEN)[0], "Authorization"), in_header);
        assert_eq!(world.forms()[0].get("client_secret").map(String::as_str), in_body);
    }
}

#[test]
fn a_registration_says_how_its_secret_is_sent() {
    let mut world = World::new();
    world.set(METADATA, METHODS, json!(["client_secret_basic", "client_secret_post"]));
    world.set(REGISTER, "client_secret", "SECRET-client");
    world.set(REGISTER, "token_endpoint_auth_method", "client_secret_post");
    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(world.forms()[0]["client_secret"], "SECRET-client");
}

#[test]
fn a_client_that_an_earlier_run_was_given_serves_until_a_log_out() {
    let mut world = World::with(OAuthConfig::new().client_id("mine")).logged_in();
    for id in ["mine", "client-1"] {
        world.restart(OAuthConfig::new().prompt(LoginPrompt::AtOnce));
        world.ask().unwrap();
        assert_eq!(world.page()["client_id"], id);
        world.stored = world.stored.map(|record| record.logged_out());
    }
}

#[test]
fn never_prompting_still_refreshes() {
    let mut world = World::new().logged_in();
    world.restart(OAuthConfig::new().prompt(LoginPrompt::Never));
    assert_eq!(world.ask(), fresh(1));
    assert_eq!(world.refuse(), fresh(2));
    assert_fails(world.refuse(), Unauthorized, "needs a login");
    assert!(world.sent_to(REGISTER).is_empty() && world.logins.len() == 1);
}

#[test]
fn prompting_at_once_replaces_a_stored_login_once() {
    let mut world = World::new().logged_in();
    world.restart(OAuthConfig::new().prompt(LoginPrompt::AtOnce));
    assert_eq!([world.ask(), world.ask()], [fresh(2), fresh(2)]);
    assert_eq!(world.grants(), ["authorization_code"]);

    world.documents.clear();
    world.restart(OAuthConfig::new().prompt(LoginPrompt::AtOnce));
    assert_eq!(world.ask(), Ok(Credential::default()));
}
