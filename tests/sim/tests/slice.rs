//! A slice of the seeds, small enough for every test run.

use mcp_sansio_sim::{Script, Tally};

const SEEDS: u64 = 1500;

#[test]
fn every_promise_is_kept_through_every_kind_of_fault() {
    let mut tally = Tally::default();
    for seed in 0..SEEDS {
        if Script::seeded(seed).run(&mut tally).is_err() {
            panic!("seed {seed}, shrunk:\n{}", Script::seeded(seed).shrink().trace().join("\n"));
        }
    }
    // Runs in which nothing happens would keep every promise too.
    let rows = tally.rows();
    let kinds = |group| rows.keys().filter(|name| name.starts_with(group)).count();
    assert_eq!([kinds("set-up"), kinds("fault"), kinds("feature")], [11, 35, 17], "{tally}");
    assert!(rows["outcome: success"] > 2 * SEEDS, "{tally}");
}

#[test]
fn the_same_inputs_give_the_same_outputs() {
    for seed in SEEDS..SEEDS + 50 {
        assert_eq!(Script::seeded(seed).trace(), Script::seeded(seed).trace(), "seed {seed}");
    }
}

#[test]
fn a_forgery_that_looks_like_a_credential_is_no_leak() {
    let forging_the_handshake =
        b"\0\0\0\0\0\0@\0\0eeeeeeeeeeeeeeee*eeeeeeeeeeeegeBearer s3cret\0\0\0\0\0@\0\0\"r:";
    let trace = Script::with_oauth(forging_the_handshake).trace().join("\n");
    assert!(trace.contains("not a message: eeeeeeeeeegeBearer a-guess"), "{trace}");
    assert!(!trace.contains("VIOLATION"), "{trace}");
}

#[test]
fn a_login_at_guessed_endpoints_may_be_refreshed() {
    for seed in [103_563, 233_349, 250_360] {
        assert!(Script::seeded(seed).run(&mut Tally::default()).is_ok(), "seed {seed}");
    }
}
