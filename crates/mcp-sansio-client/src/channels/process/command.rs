//! From a server's settings to a command, and from a failure to launch it to its cause.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::platform;
use crate::server::{Launch, Program};

pub(super) fn build(program: &Program) -> Launch {
    let mut command = Command::new(platform::program(program));
    if !program.inherit_env {
        let base = platform::BASE_ENV.iter().filter_map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(base).envs(Program::network_env());
    }
    command.args(&program.args).envs(program.env.iter().map(|(name, value)| (name, value)));
    if let Some(directory) = &program.directory {
        command.current_dir(directory);
    }
    Launch::new(command)
}

/// The system gives the same error for a missing program, interpreter and working directory.
pub(super) fn explain(program: &Program, error: &io::Error) -> String {
    if let Some(directory) = &program.directory {
        // Looking inside it also finds a lack of permission to enter.
        let is_folder =
            |it: fs::Metadata| it.is_dir().then_some(()).ok_or(ErrorKind::NotADirectory.into());
        if let Err(error) = fs::metadata(directory.join(".")).and_then(is_folder) {
            return format!("could not use the working directory {}: {error}", directory.display());
        }
    }
    let name = Path::new(&program.name);
    let is_path = name.components().count() > 1;
    let exists = || program.directory.clone().unwrap_or_default().join(name).exists();
    let cause = match error.kind() {
        ErrorKind::NotFound if is_path && exists() => "its interpreter was not found".into(),
        ErrorKind::NotFound if is_path => "no such file".into(),
        ErrorKind::NotFound => "not found on the PATH".into(),
        _ => error.to_string(),
    };
    format!("could not start {}: {cause}", name.display())
}
