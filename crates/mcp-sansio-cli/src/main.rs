//! `mcp-sansio`: talk to a Model Context Protocol server from a shell.

mod arguments;
mod cli;
mod commands;
mod elicit;
mod escape;
mod failure;
mod output;
mod remote;
mod render;
mod save;
mod shutdown;
mod signals;
mod suggest;
mod target;
mod tokens;

use std::panic;

use cli::Cli;
use failure::{Exit, Failure};

/// What Rust exits with after a panic.
const PANICKED: u8 = 101;

fn main() {
    let cli = Cli::from_env();
    if let Err(cause) = signals::on_stop(|code| shutdown::exit(code)) {
        output::note(&format!("warning: Ctrl-C may leave the server running: {cause}"));
    }
    let code = match panic::catch_unwind(|| commands::run(&cli)) {
        Ok(Ok(())) => Exit::Success as u8,
        Ok(Err(failure)) => report(&failure, cli.style.json),
        Err(_) => PANICKED,
    };
    shutdown::exit(code);
}

fn report(failure: &Failure, json: bool) -> u8 {
    shutdown::yield_to_exit();
    if failure.exit != Exit::Success {
        output::note(&format!("error: {}", failure.message));
        if let Some(hint) = &failure.hint {
            output::note(&format!("hint: {hint}"));
        }
        if json && !output::has_printed() {
            // The failure at hand matters more than one in printing it.
            let _ = output::json(&failure.to_json().to_string());
        }
    }
    failure.exit as u8
}
