//! As `session`, but the client always uses OAuth, so the provider, the store and the login fail too.
#![no_main]

use mcp_sansio_sim::{Script, Tally};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(violation) = Script::with_oauth(bytes).run(&mut Tally::default()) {
        panic!("{violation}\n`simulate oauth FILE` prints the shrunk trace");
    }
});
