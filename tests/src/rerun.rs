//! Running a test as a process of its own, to give it an environment, limits or signal settings
//! that the other tests don't share.

use std::ffi::OsStr;
use std::process::Command;
use std::{env, thread};

/// The command that runs the calling test again, with these variables and next to no others.
pub fn rerun_command(variables: &[(&str, &str)]) -> Command {
    // Windows has no sockets without `SYSTEMROOT`, and no folder for files without `TMP`.
    let is_needed =
        |name: &OsStr| ["PATH", "SYSTEMROOT", "TMP"].iter().any(|it| name.eq_ignore_ascii_case(it));
    let mut command = Command::new(env::current_exe().expect("a test has a path"));
    command
        .args(["--exact", thread::current().name().expect("a test's thread has its name")])
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| is_needed(name)))
        .env("RERUN", "1")
        .envs(variables.iter().copied());
    command
}

/// Runs the calling test again, and waits for it.
///
/// # Panics
/// If it fails there.
pub fn rerun(variables: &[(&str, &str)]) {
    let output = rerun_command(variables).output().expect("the test starts again");
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{}: {report}", output.status);
}

/// Whether this process is such a second run.
pub fn is_rerun() -> bool {
    env::var_os("RERUN").is_some()
}
