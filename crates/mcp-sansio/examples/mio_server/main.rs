//! Serves three tools on stdio with the bare core, driven from a `mio` loop: no adapter, runtime or thread.
//!
//! ```text
//! cargo build --example mio_server --features mcp-sansio/server
//! mcp-sansio call echo text=hello -- target/debug/examples/mio_server
//! ```

#[cfg(unix)]
mod event_loop;
#[cfg(unix)]
mod stdio;
#[cfg(unix)]
mod tools;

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
    eprintln!("error: this example needs Unix, where mio can poll stdin and stdout");
    ExitCode::FAILURE
}
