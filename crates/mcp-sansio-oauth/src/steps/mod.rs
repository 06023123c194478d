//! The steps of one attempt to get a credential. Each is a value that owns what it needs, and is
//! consumed by the answer that it waits for.
//!
//! ```text
//! load ──▶ resource ──▶ provider ──▶ found ──▶ grant ─┬─▶ client ─▶ register ─▶ consent ─▶ token ─▶ save
//!   │                                  │         ▲    └─▶ assertion ─────────────────────▶ token
//!   └──────────────────────────────────┴────▶ refresh ───────────────────────────────────▶ token ─▶ save
//!
//! provider ──▶ revoke
//! ```
//!
//! A step imports only those that can follow it. Where the way leads back, as from a refused
//! refresh, the earlier step hands on a closure.

mod assertion;
mod client;
mod consent;
mod context;
mod discovery;
mod fetch;
mod found;
mod grant;
mod load;
mod memory;
mod provider;
mod refresh;
mod register;
mod rejection;
mod resource;
mod revoke;
mod save;
mod search;
mod step;
mod token;
mod token_request;

pub(crate) use context::Context;
pub(crate) use load::begin;
pub(crate) use revoke::revoke;
pub(crate) use step::{Answer, Next, Step};
