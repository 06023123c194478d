//! Telling the provider of a log-out.

use std::time::Duration;

use mcp_sansio::Credential;
use mcp_sansio::ErrorKind::{Http, Timeout, Unauthorized};
use mcp_sansio_oauth::OAuthConfig;
use serde_json::json;

use crate::world::*;

const REVOKE: &str = "https://id.example/revoke";

fn offering() -> World {
    let config = OAuthConfig::new().client_id("mine").client_secret("SECRET-mine");
    let mut world = World::with(config).logged_in();
    world.restart(OAuthConfig::new());
    world.set(METADATA, "revocation_endpoint", REVOKE);
    world.documents.insert(REVOKE.into(), json!({}));
    world
}

fn log_out(world: &mut World) -> Option<Outcome> {
    let record = world.stored.take().unwrap();
    world.stored = Some(record.logged_out());
    world.machine.revoke(world.now, world.unix_time(), record);
    world.run()
}

#[test]
fn both_tokens_are_revoked_as_their_client_and_serve_no_more() {
    let mut world = offering();
    assert_eq!(log_out(&mut world), Some(Ok(Credential::default())));
    let sent = world.sent_to(REVOKE);
    let forms: Vec<_> = sent.iter().map(|request| fields(request.body())).collect();
    let tokens: Vec<_> = forms.iter().map(|it| [&*it["token_type_hint"], &*it["token"]]).collect();
    assert_eq!(
        tokens,
        [["refresh_token", "SECRET-refresh-1"], ["access_token", "SECRET-access-1"]]
    );
    assert!(sent.iter().all(|request| header(request, "Authorization").is_some()));
    assert_eq!(world.ask(), Ok(Credential::default()));
    assert!(!world.stored.unwrap().encode().contains("SECRET"));
}

#[test]
fn nothing_is_sent_to_a_provider_that_offers_no_revocation_or_is_another() {
    let mut world = World::new().logged_in();
    assert!(log_out(&mut world).unwrap().is_ok());
    assert_eq!(world.urls(), [METADATA]);

    let mut world = offering();
    world.set(METADATA, "issuer", "https://other.example");
    assert_fails(log_out(&mut world).unwrap(), Unauthorized, "as its issuer");
    assert_eq!(world.urls(), [METADATA]);
}

#[test]
fn a_failure_is_told_unless_the_token_is_void_anyway() {
    let error = |status, code| Reply::new(status, json!({"error": code}));
    for (replies, failure) in [
        ([error(400, "invalid_token"), error(400, "unsupported_token_type")], None),
        ([error(400, "unsupported_token_type"), Reply::new(200, "")], Some(Unauthorized)),
        ([Reply::new(200, ""), error(200, "no to SECRET-access-1")], Some(Unauthorized)),
        ([error(503, "invalid_token"), Reply::new(200, "")], Some(Http)),
    ] {
        let mut world = offering();
        replies.into_iter().for_each(|reply| world.once(REVOKE, reply));
        assert_eq!(log_out(&mut world).unwrap().err().map(|error| error.kind()), failure);
        assert_eq!(world.sent_to(REVOKE).len(), 2);
    }
}

#[test]
fn a_silent_provider_is_given_five_seconds() {
    for url in [METADATA, REVOKE] {
        let mut world = offering();
        world.once(url, Reply::Silence);
        assert_eq!(log_out(&mut world), None);
        assert_fails(world.wait(Duration::from_secs(5)).unwrap(), Timeout, "after 5s");
    }
}
