//! Servers that are written with `mcp-sansio-server`, on each adapter, against our client.

mod arguments;
mod auth;
mod entries;
mod failures;
mod http;
mod pacing;
mod questions;
mod running;
mod stage;
mod stdio;
mod tools;
