//! The words in which the core and its embedder talk: actions out, inputs in.

mod action;
mod auth;
mod http;
mod input;
mod url;

pub use action::{Action, Channel};
pub use auth::{Challenge, Credential};
pub(crate) use http::Headers;
pub use http::HttpRequest;
pub use input::Input;
pub(crate) use input::Signal;
pub use url::Url;
