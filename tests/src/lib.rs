//! What the tests that span crates share: the three adapters under one name, and a server to use.

mod adapter;
pub mod browser;
#[cfg(doctest)]
mod manual;
mod rerun;
pub mod server;
mod setup;

pub use adapter::{Adapter, each_adapter};
pub use rerun::{is_rerun, rerun, rerun_command};
pub use setup::{Setup, TestServer, Transport, each_setup, eventually, test_server};
