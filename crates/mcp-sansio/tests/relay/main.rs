//! The relay on virtual time, between hosts and servers that speak when a test tells them to.

mod aftermath;
mod calls;
mod failures;
mod handshakes;
mod lists;
mod loads;
mod logins;
mod notifications;
mod questions;
mod sharing;
mod subscriptions;
mod tasks;
mod world;
