//! What holds whatever the peers send, and in whatever order the embedder acts.

use mcp_sansio::Challenge;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::world::*;

#[derive(Clone, Debug)]
enum Move {
    Ask,
    Challenge(u16, String),
    Cancel,
    Wait,
    Accept,
    LogOut,
    Script(&'static str, Reply),
}

fn reply() -> impl Strategy<Value = Reply> {
    let body = prop_oneof![
        ".{0,20}",
        Just(json!({"error": "invalid_grant"}).to_string()),
        Just(json!({"access_token": "a", "expires_in": 1e300, "client_id": "c"}).to_string()),
    ];
    prop_oneof![
        Just(Reply::Silence),
        Just(Reply::Unreachable),
        ".{0,9}".prop_map(|location| Reply::new(307, "").with("Location", &location)),
        (select(&[200, 400, 404, 500][..]), body)
            .prop_map(|(status, body)| Reply::new(status, body)),
    ]
}

fn any_move() -> impl Strategy<Value = Move> {
    let header = r#"(Bearer|scope|resource_metadata|[ =,"\\aé]){0,12}"#;
    let url = select(&[RESOURCE_METADATA, METADATA, REGISTER, TOKEN][..]);
    prop_oneof![
        select(vec![Move::Ask, Move::Cancel, Move::Wait, Move::Accept, Move::LogOut]),
        (select(&[401, 403][..]), header).prop_map(|(status, text)| Move::Challenge(status, text)),
        (url, reply()).prop_map(|(url, reply)| Move::Script(url, reply)),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// The world checks channels, the lock and secrecy at every step.
    #[test]
    fn each_request_ends_once_and_no_failure_lasts(moves in prop::collection::vec(any_move(), 0..30)) {
        let (mut world, mut waiting) = (World::new(), false);
        for next in moves {
            waiting |= matches!(next, Move::Ask | Move::Challenge(..));
            let outcome = match next {
                Move::Ask => world.begin(None),
                Move::Challenge(status, header) => {
                    world.begin(Some(Challenge::new(status, [("WWW-Authenticate", header)])))
                }
                Move::Wait => world.wait(HOUR),
                quiet => {
                    match quiet {
                        Move::Cancel => {
                            world.machine.cancel();
                            waiting = false;
                        }
                        Move::Script(url, reply) => world.once(url, reply),
                        Move::LogOut => world.stored = None,
                        _ => world.accept(),
                    }
                    world.run()
                }
            };
            prop_assert!(outcome.is_none() || std::mem::take(&mut waiting));
            prop_assert!(!waiting || world.machine.poll_timeout().is_some());
        }
        world.once.clear();
        world.wait(HOUR);
        world.ask().unwrap();
        prop_assert!(world.refuse().is_ok());
    }
}
