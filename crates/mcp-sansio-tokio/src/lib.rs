//! A Model Context Protocol client on tokio.

mod io;

pub use io::streams;
