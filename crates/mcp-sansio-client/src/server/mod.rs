//! How to reach a server.

mod command;
#[cfg(feature = "http")]
mod endpoint;
mod launch;
mod route;
mod stderr;
#[cfg(feature = "http")]
mod url;

pub(crate) use self::launch::Launch;
pub(crate) use self::route::{Opener, Opening, Route};
pub use self::route::{Server, streams};
pub(crate) use self::stderr::Relay;
