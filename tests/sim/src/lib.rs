//! A deterministic simulator, with two worlds on virtual time. `client` has a
//! [`Session`](mcp_sansio::Session) meet the test kit's faulty server, and `server` has an
//! [`Endpoint`](mcp_sansio::server::Endpoint) meet real sessions and rude peers.
//!
//! A [`Script`] is a string of bytes, from a seed or from a fuzzer. In either world, `scenario` reads it
//! as a set-up and a list of moves, `world` plays those, and `ledger` keeps its own record of what
//! happened and holds the machine to its promises.

mod client;
mod net;
mod promise;
mod script;
mod server;
mod tally;
mod trace;

pub use promise::{Promise, Violation};
pub use script::Script;
pub use tally::Tally;
