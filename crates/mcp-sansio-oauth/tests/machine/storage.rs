//! The stored form, and a store that misbehaves.

use std::time::Duration;

use mcp_sansio::{Credential, Error, ErrorKind};
use mcp_sansio_oauth::{Action, Config, Record};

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
    for config in [Config::new().client_id("other"), Config::new().issuer("https://other.example")]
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
fn tokens_that_could_not_be_saved_still_serve_this_process() {
    let mut world = World::new().logged_in();
    world.stalls = |action| matches!(action, Action::Save(..));
    world.refuse_and_wait();
    let lock = *world.open.first().unwrap();
    world.machine.handle_failure(world.now, lock, Error::new(ErrorKind::InvalidInput, "disk full"));
    assert_fails(world.run().unwrap(), ErrorKind::InvalidInput, "disk full");

    world.stalls = |_| false;
    assert_eq!(world.refuse(), fresh(2));
    assert_eq!(world.refuse(), fresh(3));
    assert_eq!(world.forms()[1]["refresh_token"], "SECRET-refresh-2");
}

#[test]
fn a_store_that_never_answers_is_given_up_on() {
    let stalls: [(Stall, _); 3] = [
        (|action| matches!(action, Action::Load(_)), 30),
        (|action| matches!(action, Action::Lock(_)), 90),
        (|action| matches!(action, Action::Save(..)), 30),
    ];
    for (stall, seconds) in stalls {
        let mut world = World::new();
        world.stalls = stall;
        world.refuse_and_wait();
        assert_eq!(world.wait(Duration::from_secs(seconds - 1)), None);
        let outcome = world.wait(Duration::from_secs(1)).unwrap();
        assert_fails(outcome, ErrorKind::Timeout, "waiting for the token store");
    }
}
