//! The simulator with a fuzzer making its choices: set-up, calls, faults, and a server's own words.
#![no_main]

use mcp_sansio_sim::{Script, Tally};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(violation) = Script::new(bytes).run(&mut Tally::default()) {
        panic!("{violation}\n`simulate session FILE` prints the shrunk trace");
    }
});
