//! A Model Context Protocol client on blocking threads.

mod io;

pub use io::streams;
