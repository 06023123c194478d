//! Recording what a session is fed, and feeding it to a new one.
//!
//! A recording is JSON lines. The first has the format's version and the config. Each other has one
//! command, its time in nanoseconds, and how many actions and events were polled just before it,
//! since polling is what makes bytes count as sent.

mod config;
mod entry;
mod fields;
mod mask;
mod recorder;
mod replay;
mod timeline;

pub(crate) use recorder::Recorder;
pub use replay::{Replay, Step};

const FORMAT_KEY: &str = "mcp-sansio-recording";
const FORMAT_VERSION: u64 = 1;
