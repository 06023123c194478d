//! A Model Context Protocol client on smol.

mod io;

pub use io::streams;
