//! `mcp-sansio`: talk to a Model Context Protocol server from a shell.

mod answers;
mod arguments;
mod cli;
mod commands;
mod digits;
mod elicit;
mod escape;
mod failure;
mod login_hint;
mod output;
mod recording;
mod remedy;
mod remote;
mod render;
mod save;
mod secrets;
mod shutdown;
mod signals;
mod suggest;
mod target;
mod text;
mod tokens;

use std::env;
use std::panic::{self, AssertUnwindSafe};

use cli::Cli;
use failure::{Exit, Failure};

/// What Rust exits with after a panic.
const PANICKED: u8 = 101;

fn main() {
    let mut cli = Cli::from_env();
    let gathered = secrets::gather(&mut cli);
    #[expect(unsafe_code, reason = "no child may inherit these, whichever crate starts it")]
    for variable in gathered.iter().flatten() {
        // SAFETY: no other thread has been started yet.
        unsafe { env::remove_var(variable) };
    }
    if let Err(cause) = signals::on_stop(|code| shutdown::exit(code)) {
        output::note(&format!("warning: Ctrl-C may leave the server running: {cause}"));
    }
    let code = match panic::catch_unwind(AssertUnwindSafe(|| {
        gathered.and_then(|_| commands::run(&cli))
    })) {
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
        if let Some(result) = &failure.result {
            output::note(&format!("The result, as it came: {}", escape::json(&result.to_string())));
        }
        if let Some(hint) = &failure.hint {
            output::note(&format!("hint: {hint}"));
        }
        if json && !output::has_printed() {
            // The failure at hand matters more than one in printing it.
            let _ = output::json(&failure.to_json());
        }
    }
    failure.exit as u8
}
