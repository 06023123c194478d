//! The words in which the core and its embedder talk: actions out, inputs in.

mod action;
mod auth;
mod input;

pub use action::{Action, Channel};
pub use auth::{Challenge, Credential};
pub use input::Input;
pub(crate) use input::Signal;
