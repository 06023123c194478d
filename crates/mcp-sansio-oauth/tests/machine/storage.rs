//! The stored form, and a store that misbehaves.

use std::time::Duration;

use mcp_sansio::{Credential, Error, ErrorKind};
use mcp_sansio_oauth::{Authorizer, OAuthAction, OAuthConfig, Record};

use crate::world::*;

const VERSION_1: &str = include_str!("record-v1.json");

#[test]
fn format_version_1_is_read_and_written_as_it_always_was() {
    let record = Record::decode(VERSION_1.as_bytes()).unwrap();
    assert_eq!(record.encode(), VERSION_1.replace("\r\n", "\n").trim_end());

    let mut world = World::new();
    world.stored = Some(record);
    assert_eq!(world.ask(), fresh(9));
    world.wait(HOUR);
    assert_eq!(world.ask(), fresh(1));
    let form = &world.forms()[0];
    assert_eq!(
        [&form["refresh_token"], &form["client_secret"]],
        ["SECRET-refresh-9", "SECRET-client"]
    );
}

#[test]
fn a_record_that_an_editor_saved_is_the_same_record() {
    let edited = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(Record::decode(edited.as_bytes()), Record::decode(VERSION_1.as_bytes()));
}

#[test]
fn damage_and_later_versions_are_refused_without_quoting() {
    for (text, words) in [
        (String::new(), "damaged at line 1"),
        (VERSION_1[..300].into(), "damaged at line"),
        (VERSION_1.replace("1800003540", "\"SECRET\""), "damaged at line 24"),
        (r#"{"version": 2, "vault": "SECRET"}"#.into(), "format version 2"),
    ] {
        let message = Record::decode(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(words) && !message.contains("SECRET"), "{message}");
    }
}

#[test]
fn tokens_of_another_client_or_issuer_are_not_used() {
    for config in
        [OAuthConfig::new().client_id("other"), OAuthConfig::new().issuer("https://other.example")]
    {
        let mut world = World::new().logged_in();
        world.restart(config);
        assert_eq!(world.ask(), Ok(Credential::default()));
    }
}

#[test]
fn a_log_out_elsewhere_is_followed() {
    let mut world = World::new().logged_in();
    world.stored = None;
    assert_eq!(world.ask(), Ok(Credential::default()));
}

#[test]
fn the_store_is_read_again_after_five_seconds() {
    let mut world = World::new().logged_in();
    world.machine = Authorizer::new(SERVER.parse().unwrap(), OAuthConfig::new(), [2; 32]);
    assert_eq!(world.ask(), Ok(lasting(1).valid_for(Duration::from_secs(5))));

    world.stalls = |action| matches!(action, OAuthAction::Load(_));
    assert_eq!(world.begin(None), None);
    assert_eq!(fail_store(&mut world), Ok(lasting(1).valid_for(Duration::from_secs(15))));
}

fn fail_store(world: &mut World) -> Outcome {
    let (channel, error) =
        (*world.open.first().unwrap(), Error::new(ErrorKind::InvalidInput, "disk full"));
    world.machine.handle_failure(world.now, channel, error);
    world.stalls = |_| false;
    world.run().unwrap()
}

#[test]
fn a_refresh_token_is_not_spent_while_the_store_takes_nothing() {
    let mut world = World::new().logged_in();
    world.stalls = |action| matches!(action, OAuthAction::Save(..));
    world.refuse_and_wait();
    assert_fails(fail_store(&mut world), ErrorKind::InvalidInput, "disk full");
    assert!(world.forms().is_empty());
}

/// A world that has got the tokens numbered 2, which its store did not take.
fn after_a_failed_save() -> World {
    let mut world = World::new().logged_in();
    world.stalls =
        |it| matches!(it, OAuthAction::Save(_, record) if record.encode().contains("refresh-2"));
    world.refuse_and_wait();
    assert_fails(fail_store(&mut world), ErrorKind::InvalidInput, "disk full");
    world
}

#[test]
fn tokens_that_could_not_be_saved_serve_this_process_and_are_saved_later() {
    let mut world = after_a_failed_save();
    world.stalls = |action| matches!(action, OAuthAction::Save(..));
    world.refuse_and_wait();
    assert_eq!(fail_store(&mut world), fresh(2));
    assert_eq!(world.ask(), fresh(2));
    assert!(world.stored.unwrap().encode().contains("SECRET-refresh-2"));
}

#[test]
fn unsaved_tokens_outlast_the_refusal_of_the_spent_ones_but_not_a_log_out() {
    let mut other = World::new().logged_in();
    other.once(TOKEN, Reply::new(400, r#"{"error":"invalid_grant"}"#));
    other.wait(HOUR);
    other.ask().unwrap();
    let (logged_out, nothing) =
        (other.stored.as_ref().map(Record::logged_out), Ok(Credential::default()));
    for (stored, outcome) in
        [(other.stored, fresh(2)), (logged_out, nothing.clone()), (None, nothing)]
    {
        let mut world = after_a_failed_save();
        world.stored = stored;
        assert_eq!(world.ask(), outcome);
        assert_eq!(world.stored.is_some_and(|it| it.has_tokens()), outcome == fresh(2));
    }

    let mut world = World::new();
    world.stalls = |action| matches!(action, OAuthAction::Save(_, record) if record.has_tokens());
    world.refuse_and_wait();
    fail_store(&mut world).unwrap_err();
    world.machine.handle_log_out();
    assert_eq!(world.ask(), Ok(Credential::default()));
    assert!(!world.stored.unwrap().has_tokens());
}

#[test]
fn a_store_that_never_answers_is_given_up_on() {
    let stalls: [(Stall, _); 3] = [
        (|action| matches!(action, OAuthAction::Load(_)), 30),
        (|action| matches!(action, OAuthAction::Lock(_)), 90),
        (|action| matches!(action, OAuthAction::Save(..)), 30),
    ];
    for (stall, seconds) in stalls {
        let mut world = World::new().logged_in();
        world.stalls = stall;
        world.refuse_and_wait();
        assert_eq!(world.wait(Duration::from_secs(seconds - 1)), None);
        let outcome = world.wait(Duration::from_secs(1)).unwrap();
        assert_fails(outcome, ErrorKind::Timeout, "waiting for the token store");
    }
}
