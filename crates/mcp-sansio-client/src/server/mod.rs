//! How to reach a server.

mod command;
#[cfg(feature = "http")]
mod endpoint;
mod launch;
mod program;
mod route;
mod stderr;
#[cfg(feature = "http")]
mod url;

pub use self::launch::Launch;
pub(crate) use self::program::Program;
pub use self::route::Server;
pub(crate) use self::route::{Remote, Route, StartTask};
pub(crate) use self::stderr::Voice;
