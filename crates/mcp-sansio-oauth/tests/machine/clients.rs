//! Registering once, noticing when that no longer holds, and whom a client may be shown to.

use mcp_sansio::ErrorKind::{Http, Unauthorized};
use mcp_sansio_oauth::{LoginPrompt, OAuthConfig};
use serde_json::{Value, json};

use crate::world::*;

/// Logs in from a new process, and says how many clients that registered.
fn log_in_again(world: &mut World) -> usize {
    world.restart(OAuthConfig::new().prompt(LoginPrompt::AtOnce));
    world.ask().unwrap();
    world.sent_to(REGISTER).len()
}

fn registrations(world: &World) -> Vec<Value> {
    world.sent_to(REGISTER).iter().map(|it| serde_json::from_slice(it.body()).unwrap()).collect()
}

#[test]
fn a_registration_outlasts_logins_denials_and_a_log_out() {
    let mut world = World::new();
    world.redirect = Some("error=access_denied");
    for _ in 0..3 {
        assert_fails(world.refuse(), Unauthorized, "access_denied");
    }
    assert_eq!(world.sent_to(REGISTER).len(), 1);
    world.redirect = Some("code=c");
    assert_eq!([log_in_again(&mut world), log_in_again(&mut world)], [0, 0]);
    world.stored = world.stored.map(|record| record.logged_out());
    assert_eq!(log_in_again(&mut world), 0);
}

#[test]
fn a_registration_that_is_forgotten_or_expired_is_replaced_before_a_page_is_shown() {
    let mut world = World::new().logged_in();
    world.knows_client = false;
    world.set(REGISTER, "client_id", "client-2");
    world.set(REGISTER, "client_secret_expires_at", (world.unix_time() + HOUR).as_secs());
    assert_eq!((log_in_again(&mut world), &*world.page()["client_id"]), (1, "client-2"));

    world.knows_client = true;
    assert_eq!(log_in_again(&mut world), 0);
    world.wait(HOUR);
    assert_eq!((log_in_again(&mut world), world.logins.len()), (1, 4));
}

#[test]
fn a_registration_whose_page_never_redirected_is_replaced_and_the_tokens_serve_on() {
    let mut world = World::new().logged_in();
    world.restart(OAuthConfig::new());
    world.ask().unwrap();
    world.redirect = None;
    assert_eq!(
        world
            .begin(Some(mcp_sansio::Challenge::new(403, [("WWW-Authenticate", "Bearer scope=a")]))),
        None
    );
    world.machine.cancel();
    world.run();
    assert_eq!([world.ask(), world.refuse()], [fresh(1), fresh(2)]);
    world.redirect = Some("code=c");
    assert_eq!([log_in_again(&mut world), log_in_again(&mut world)], [1, 0]);
}

#[test]
fn a_denied_step_up_leaves_the_store_as_it_was() {
    let mut world = World::new().logged_in();
    let stored = world.stored.clone();
    world.restart(OAuthConfig::new());
    world.ask().unwrap();
    world.redirect = Some("error=access_denied");
    assert_fails(world.challenge(403, "Bearer scope=admin"), Unauthorized, "access_denied");
    assert_eq!((world.ask(), world.stored), (fresh(1), stored));
}

#[test]
fn an_old_registration_that_the_provider_holds_against_a_login_is_replaced_once() {
    for redirect in ["error=invalid_scope", "error=unauthorized_client"] {
        let mut world = World::new().logged_in();
        world.redirect = Some(redirect);
        assert_fails(world.challenge(403, "Bearer scope=admin"), Unauthorized, "login was refused");
        assert_eq!((world.logins.len(), &registrations(&world)[0]["scope"]), (3, &json!("admin")));
    }
    let mut world = World::new().logged_in();
    world.once(TOKEN, Reply::new(401, json!({"error": "invalid_client"})));
    assert_eq!(world.challenge(403, "Bearer scope=admin"), fresh(2));
    assert_eq!(world.sent_to(REGISTER).len(), 1);
}

#[test]
fn a_registration_asks_for_what_is_listed_and_then_for_less() {
    let mut world = World::new();
    world.set(METADATA, "grant_types_supported", json!(["authorization_code"]));
    world.once(REGISTER, Reply::new(403, json!({"error": "insufficient_scope"})));
    assert_eq!(world.challenge(401, "Bearer scope=read"), fresh(1));
    let [first, second] = &registrations(&world)[..] else { panic!() };
    assert_eq!([&first["scope"], &second["scope"]], [&json!("read"), &Value::Null]);
    assert_eq!(first["grant_types"], json!(["authorization_code"]));
    assert_eq!(world.page()["scope"], "read");

    let mut world = World::new();
    let refusal = Reply::new(400, json!({"error": "invalid_client_metadata"}));
    (0..4).for_each(|_| world.once(REGISTER, refusal.clone()));
    assert_eq!(remedy_of(world.challenge(401, "Bearer scope=read")), "client_id");
    let grants =
        registrations(&world).into_iter().map(|it| it["grant_types"].as_array().unwrap().len());
    assert_eq!(grants.collect::<Vec<_>>(), [2, 2, 1]);

    let mut world = World::new();
    world.once(REGISTER, Reply::new(429, "Slow down").with("Retry-After", "7"));
    assert_fails(world.challenge(401, "Bearer scope=read"), Http, "Retry-After: 7): Slow down");
}

fn name_another_issuer(world: &mut World) {
    world.set(RESOURCE_METADATA, "authorization_servers", "https://new.example");
    let place = "https://new.example/.well-known/oauth-authorization-server";
    world.documents.insert(place.into(), metadata("https://new.example"));
}

#[test]
fn a_secret_is_bound_to_its_first_issuer_before_any_token_and_after_a_log_out() {
    let config = || OAuthConfig::new().client_id("mine").client_secret("SECRET-mine");
    for is_granted in [false, true] {
        let mut world = World::with(config());
        world.redirect = Some(if is_granted { "code=c" } else { "error=access_denied" });
        assert_eq!(world.refuse().is_ok(), is_granted);
        world.stored = world.stored.map(|record| record.logged_out());
        assert!(!world.stored.as_ref().unwrap().encode().contains("SECRET"));

        name_another_issuer(&mut world);
        world.restart(config());
        assert_eq!(remedy_of(world.refuse()), "issuer https://new.example");
        assert_eq!(world.logins.len(), 1);
        world.redirect = Some("code=c");
        world.restart(config().issuer("https://new.example"));
        world.refuse().unwrap();
    }
}

#[test]
fn a_secret_that_two_servers_share_goes_to_one_issuer() {
    let config = OAuthConfig::new().client_credentials().client_id("mine").client_secret("SECRET");
    let mut first = World::with(config.clone());
    first.once(TOKEN, Reply::new(503, ""));
    first.refuse().unwrap_err();
    let mut second = World::with(config.clone());
    name_another_issuer(&mut second);
    assert_fails(second.refuse(), Unauthorized, "belongs to the issuer https://id.example");
    assert!(second.requests.iter().all(|request| request.method() == "GET"));
    assert_eq!(World::with(config).refuse(), fresh(1));
}

#[test]
fn a_guessed_issuer_binds_a_secret_only_by_issuing_tokens() {
    for is_granted in [false, true] {
        let config = OAuthConfig::new().client_id("mine").client_secret("SECRET-mine");
        let mut world = World::with(config.clone());
        let documents = std::mem::take(&mut world.documents);
        let reply = if is_granted { Reply::new(200, tokens(1)) } else { Reply::new(404, "") };
        world.once("https://mcp.example/token", reply);
        assert_eq!(world.refuse().is_ok(), is_granted);
        assert_eq!(world.sent_to("https://mcp.example/token").len(), 1);

        world.documents = documents;
        assert_eq!(world.refuse().is_ok(), !is_granted);
        assert_eq!(World::with(config).refuse().is_ok(), !is_granted);
    }
}
