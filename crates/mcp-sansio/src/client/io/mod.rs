//! What a session asks of its embedder: actions, credentials and headers.

mod action;
mod auth;
mod headers;

pub use action::Action;
pub use auth::{Challenge, Credential};
pub use headers::add_computed_headers;
pub(crate) use headers::check_header;
