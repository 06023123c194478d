//! What the tests that span crates share: the three adapters under one name, and a server to use.

mod adapter;
pub mod browser;
#[cfg(doctest)]
mod manual;
/// The adapter for async-std that `docs/embedding.md` shows.
pub mod on_async_std;
mod rerun;
mod serve;
pub mod server;
mod setup;

pub use adapter::{Adapter, each_adapter, reqwest_builder};
pub use rerun::{is_rerun, rerun, rerun_command};
pub use serve::serve;
pub use setup::{Setup, TestServer, Transport, each_setup, eventually, test_server};
