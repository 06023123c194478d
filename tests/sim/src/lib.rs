//! A deterministic simulator: a [`Session`](mcp_sansio::Session) on virtual time, against a modelled
//! server, network and caller.
//!
//! A [`Script`] is a string of bytes, from a seed or from a fuzzer. `scenario` reads it as a set-up
//! and a list of moves, `world` and `server` play those, and `ledger` keeps its own record of what
//! happened and holds the session to its promises.

mod choices;
mod ledger;
mod scenario;
mod script;
mod server;
mod tally;
mod world;

pub use ledger::{Promise, Violation};
pub use script::Script;
pub use tally::Tally;
