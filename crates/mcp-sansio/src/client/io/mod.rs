//! The words in which the core and its embedder talk: actions out, inputs in.

mod action;
mod auth;
mod headers;
mod input;

pub use action::{Action, Channel};
pub use auth::{Challenge, Credential};
pub use headers::add_computed_headers;
pub(crate) use headers::check_header;
pub use input::Input;
pub(crate) use input::Signal;
