//! The client handle and I/O driver that the mcp-sansio adapters share.

mod channels;
pub mod io;
mod server;

pub use server::Server;
