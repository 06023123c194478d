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
pub use self::route::Server;
pub(crate) use self::route::{Route, StartTask};
pub(crate) use self::stderr::Relay;
