//! Recording what a session is fed, and feeding it to a new one.
//!
//! A recording is JSON lines. The first has the format's version and the config. Each other has one
//! command, its time in nanoseconds, and how many actions and events were polled just before it,
//! since polling is what makes bytes count as sent.

pub(crate) mod config;
pub(crate) mod entry;
pub(crate) mod fields;
mod mask;
mod recorder;

pub(crate) use recorder::Recorder;
