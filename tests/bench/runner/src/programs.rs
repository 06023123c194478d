//! Builds the benchmark's programs as they are needed, and runs them.

use std::collections::HashSet;
use std::env;
use std::path::PathBuf;
use std::process::{Command, Output};

use bench_harness::{Job, Outcome, Reading, Work};

/// A client, by the name that the table gives it. Its package is that after `bench-`.
pub(crate) type Client = &'static str;

pub(crate) const OURS: Client = "mcp-sansio";
pub(crate) const FLOOR: Client = "floor";

/// Without this, page faults are four fifths of what sse-stream spends on large events, and the row
/// would compare allocators.
const KEEP_FREED_PAGES: &str =
    "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x4000000";

pub(crate) struct Programs {
    built: HashSet<String>,
    verbose: bool,
}

impl Programs {
    pub(crate) fn new(verbose: bool) -> Self {
        Self { built: HashSet::new(), verbose }
    }

    /// The package's executable. Each is built alone, so that it gets only the features it names.
    pub(crate) fn build(&mut self, package: &str) -> Outcome<PathBuf> {
        if self.built.insert(package.into()) {
            eprintln!("building {package}");
            output(Command::new("cargo").args(["build", "--release", "--package", package]))?;
        }
        Ok(env::current_exe()?.with_file_name(package))
    }

    /// The client's executable, with the server's beside it.
    pub(crate) fn client(&mut self, client: Client) -> Outcome<PathBuf> {
        self.build("bench-server")?;
        self.build(&format!("bench-{client}"))
    }

    pub(crate) fn run(&mut self, client: Client, job: &Job) -> Outcome<Reading> {
        let program = self.client(client)?;
        let mut command = isolated(&program);
        if let Work::Decode(_) = job.work {
            command.env("GLIBC_TUNABLES", KEEP_FREED_PAGES);
        }
        let reading = serde_json::from_slice(&output(command.arg(job.to_string()))?.stdout)?;
        if self.verbose {
            eprintln!("{} '{job}'\n    {reading:?}", program.display());
        }
        Ok(reading)
    }

    /// The instructions that the client's whole process executes, outside the kernel.
    pub(crate) fn instructions(&mut self, client: Client, job: &Job) -> Outcome<f64> {
        let mut valgrind = isolated("valgrind");
        valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
        let log = output(valgrind.arg(self.client(client)?).arg(job.to_string()))?.stderr;
        let log = String::from_utf8_lossy(&log);
        let total = log.lines().rev().find_map(|line| Some(line.split_once("refs:")?.1));
        Ok(total.ok_or("valgrind counted no instructions")?.trim().replace(',', "").parse()?)
    }
}

/// A command that no proxy or tuning variable of the environment reaches.
fn isolated(program: impl Into<PathBuf>) -> Command {
    let mut command = Command::new(program.into());
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// What the command printed, if it succeeded.
pub(crate) fn output(command: &mut Command) -> Outcome<Output> {
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| format!("{name} can't be run: {cause}"))?;
    if !output.status.success() {
        eprint!("{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
        return Err(format!("{name} ended with {}", output.status).into());
    }
    Ok(output)
}
