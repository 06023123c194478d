//! The server's machine, with its clients played by hand on virtual time. Each file is a scenario.

mod authorization;
mod batches;
mod calls;
mod catalog;
mod gate;
mod headers;
mod limits;
mod progress;
mod properties;
mod questions;
mod resumption;
mod sealing;
mod sessions;
mod shaping;
mod shutdown;
mod subscriptions;
mod tasks;
mod world;
