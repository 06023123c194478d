//! A deterministic simulator: a [`Session`](mcp_sansio::Session) on virtual time, against the test
//! kit's server and network, and a modelled caller and OAuth provider.
//!
//! A [`Script`] is a string of bytes, from a seed or from a fuzzer. `scenario` reads it as a set-up
//! and a list of moves, `world` plays those, and `ledger` keeps its own record of what
//! happened and holds the session to its promises.

mod content;
mod ledger;
mod provider;
mod scenario;
mod script;
mod tally;
mod world;

pub use ledger::{Promise, Violation};
pub use script::Script;
pub use tally::Tally;
