//! Calls a tool with the bare core, driven from a `mio` loop: no adapter and no runtime.
//!
//! ```text
//! cargo run --example mio_loop -- echo '{"message": "hello"}' mcp-server-everything
//! ```

#[cfg(unix)]
mod event_loop;
#[cfg(unix)]
mod server;

use std::process::ExitCode;

#[cfg(unix)]
fn main() -> ExitCode {
    event_loop::run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("error: this example needs Unix, where mio can poll a child's pipes");
    ExitCode::FAILURE
}
