//! From a server's settings to a command, and from a failure to launch it to its cause.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use super::platform;
use crate::server::Launch;

pub(super) fn build(launch: &Launch) -> Command {
    let mut command = Command::new(platform::program(launch));
    if !launch.inherit_env {
        let base = platform::BASE_ENV.iter().filter_map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(base).envs(Launch::network_env());
    }
    command.args(&launch.args).envs(launch.env.iter().map(|(name, value)| (name, value)));
    if let Some(directory) = &launch.directory {
        command.current_dir(directory);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The system gives the same error for a missing program, interpreter and working directory.
pub(super) fn explain(launch: &Launch, error: &io::Error) -> String {
    if let Some(directory) = &launch.directory {
        // Looking inside it also finds a lack of permission to enter.
        let is_folder =
            |it: fs::Metadata| it.is_dir().then_some(()).ok_or(ErrorKind::NotADirectory.into());
        if let Err(error) = fs::metadata(directory.join(".")).and_then(is_folder) {
            return format!("could not use the working directory {}: {error}", directory.display());
        }
    }
    let program = Path::new(&launch.program);
    let is_path = program.components().count() > 1;
    let exists = || launch.directory.clone().unwrap_or_default().join(program).exists();
    let cause = match error.kind() {
        ErrorKind::NotFound if is_path && exists() => "its interpreter was not found".into(),
        ErrorKind::NotFound if is_path => "no such file".into(),
        ErrorKind::NotFound => "not found on the PATH".into(),
        _ => error.to_string(),
    };
    format!("could not start {}: {cause}", program.display())
}
