//! The server's simulator with a fuzzer making its choices, and writing its rude peers' bytes, headers and paths.
#![no_main]

use mcp_sansio_sim::{Script, Tally};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(violation) = Script::for_endpoint(bytes).run(&mut Tally::default()) {
        panic!("{violation}\n`simulate endpoint FILE` prints the shrunk trace");
    }
});
