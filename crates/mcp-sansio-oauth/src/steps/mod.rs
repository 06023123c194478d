//! The steps of one attempt to get a credential. Each is a value that owns what it needs, and is
//! consumed by the answer that it waits for.
//!
//! ```text
//! recall ──▶ resource ──▶ provider ──▶ grant ─┬─▶ register ──▶ consent ──▶ token ──▶ keep
//!   │                        │           ▲    └─▶ assertion ─────────────▶ token
//!   └────────────────────────┴──────▶ refresh ───────────────────────────▶ token ──▶ keep
//! ```
//!
//! A step imports only those that can follow it. Where the way leads back, as from a refused
//! refresh, the earlier step hands on a closure.

mod assertion;
mod consent;
mod context;
mod fetch;
mod grant;
mod keep;
mod memory;
mod plan;
mod provider;
mod recall;
mod refresh;
mod register;
mod rejection;
mod resource;
mod step;
mod token;
mod token_request;

pub(crate) use context::Context;
pub(crate) use recall::begin;
pub(crate) use step::{Answer, Next, Step};
