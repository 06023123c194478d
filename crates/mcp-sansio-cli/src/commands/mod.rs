//! What each subcommand does.

mod invoke;
mod list;
mod login;
mod lookup;
mod replay;
mod watch;

use clap::CommandFactory;
use clap_complete::Shell;
use mcp_sansio_blocking::Json;
use serde::de::IgnoredAny;

use crate::cli::{Cli, Command};
use crate::failure::{Failure, Outcome};
use crate::output;

pub(crate) fn run(cli: &Cli) -> Outcome {
    let style = cli.style;
    match &cli.command {
        Command::Info(connection) => list::info(connection, style),
        Command::Tools(connection) => list::tools(connection, style),
        Command::Resources(connection) => list::resources(connection, style),
        Command::Prompts(connection) => list::prompts(connection, style),
        Command::Call { tool, values, save, connection } => {
            invoke::call(tool, values, save, connection, style)
        }
        Command::Read { uri, save, connection } => invoke::read(uri, save, connection, style),
        Command::Prompt { name, values, save, connection } => {
            invoke::prompt(name, values, save, connection, style)
        }
        Command::Request { method, values, connection } => {
            invoke::request(method, values, connection, style)
        }
        Command::Watch { uris, connection } => watch::watch(uris, connection, style),
        Command::Login { identity, connection } => login::login(identity, connection, style),
        Command::Logout(connection) => login::logout(connection, style),
        Command::Replay { file } => replay::replay(file, style),
        Command::Completions { shell } => completions(*shell),
    }
}

fn completions(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mcp-sansio", &mut script);
    output::text(&String::from_utf8_lossy(&script))
}

/// A result's text, which the session has only checked for balanced brackets.
fn checked(result: &Json) -> Outcome<String> {
    result.decode::<IgnoredAny>().map_err(|cause| Failure::from(cause).keeping(result))?;
    Ok(result.to_string())
}
