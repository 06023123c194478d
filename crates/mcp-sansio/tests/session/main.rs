//! The session against scripted servers, on virtual time. One file for each kind of trouble.

mod answers;
mod authorization;
mod deadlines;
mod era;
mod findings;
mod five_failures;
mod gateways;
mod headers;
mod late_host;
mod limits;
mod listing;
mod processes;
mod properties;
mod questions;
mod recovery;
mod replies;
mod resumption;
mod runs_once;
mod secrets;
mod sse_decoder;
mod sse_transport;
mod subscriptions;
mod tasks;
mod turns;
mod world;
