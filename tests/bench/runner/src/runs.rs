//! The command line of each contender, and what one run of it measures.

use std::collections::HashMap;
use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, thread};

use bench_harness::{Job, Outcome, Reading, Role, Transport, Work};

use crate::programs::{Programs, beside_runner, output};

/// A contender, by the name that the table gives it.
pub(crate) type Contender = &'static str;

pub(crate) const OURS: Contender = "mcp-sansio";
pub(crate) const FLOOR: Contender = "floor";
/// The official Python SDK.
pub(crate) const MCP: Contender = "mcp";

/// Without this, page faults are four fifths of what sse-stream spends on large events, and the row
/// would compare allocators.
const KEEP_FREED_PAGES: &str =
    "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x4000000";

pub(crate) struct Runs {
    programs: Programs,
    verbose: bool,
    counts: Mutex<HashMap<(&'static str, Job), f64>>,
}

impl Runs {
    pub(crate) fn new(verbose: bool) -> Self {
        Self { programs: Programs::default(), verbose, counts: Mutex::default() }
    }

    /// A job's count of `what`, which is measured only the first time.
    pub(crate) fn once(
        &self,
        what: &'static str,
        job: Job,
        measure: impl FnOnce() -> Outcome<f64>,
    ) -> Outcome<f64> {
        let counts = || self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let known = counts().get(&(what, job)).copied();
        let count = known.map_or_else(measure, Ok)?;
        counts().insert((what, job), count);
        Ok(count)
    }

    pub(crate) fn read(&self, contender: Contender, job: &Job) -> Outcome<Reading> {
        let mut command = self.command(contender, job, &[])?;
        let reading = serde_json::from_slice(&self.run(&mut command)?.stdout)?;
        if self.verbose {
            eprintln!("{command:?}\n    {reading:?}");
        }
        Ok(reading)
    }

    /// The instructions that our whole process executes, outside the kernel.
    pub(crate) fn instructions(&self, job: &Job) -> Outcome<f64> {
        let tool =
            ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"];
        let log = self.run(&mut self.command(OURS, job, &tool)?)?.stderr;
        let log = String::from_utf8_lossy(&log);
        let total = log.lines().rev().find_map(|line| Some(line.split_once("refs:")?.1));
        Ok(total.ok_or("valgrind counted no instructions")?.trim().replace(',', "").parse()?)
    }

    /// The bytes that our whole process allocates and frees, which is massif's measure of time.
    pub(crate) fn heap(&self, job: &Job) -> Outcome<f64> {
        let file = beside_runner(&format!("massif-{:?}.out", job.role))?;
        let named = format!("--massif-out-file={}", file.display());
        let tool = [
            "valgrind",
            "--tool=massif",
            "--depth=1",
            "--time-unit=B",
            "--max-snapshots=1000",
            &named,
        ];
        self.run(&mut self.command(OURS, job, &tool)?)?;
        let log = fs::read_to_string(file)?;
        let last = log.lines().rev().find_map(|line| line.strip_prefix("time="));
        Ok(last.ok_or("valgrind saw no heap")?.parse()?)
    }

    fn run(&self, command: &mut Command) -> Outcome<Output> {
        self.programs.wait()?;
        output(command)
    }

    /// The command of one run, with `tool` around the process under test. All that it needs is asked for.
    pub(crate) fn command(
        &self,
        contender: Contender,
        job: &Job,
        tool: &[&str],
    ) -> Outcome<Command> {
        self.programs.build("bench-server")?;
        let mut words = Vec::new();
        if matches!(job.role, Role::Server | Role::Bridge) {
            words.extend([self.built("bench-host")?, job.to_string()]);
        }
        words.extend(tool.iter().map(|&word| word.into()));
        words.extend(match job.role {
            Role::Client => vec![self.built(&format!("bench-{contender}"))?, job.to_string()],
            Role::Python => {
                let script = self.python(&format!("client_{}", contender.replace('-', "_")));
                [script, vec![job.to_string(), self.built("bench-server")?]].concat()
            }
            Role::Server => self.server(contender, job)?,
            Role::Bridge if contender == OURS => self.bridge(job)?,
            Role::Bridge if contender == FLOOR => {
                vec![self.built("serve-floor")?, job.to_string(), "URL".into()]
            }
            Role::Bridge => self.mcp_remote(),
        });
        // No proxy or tuning variable of the environment reaches it, and no login of the user's.
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().env("HOME", beside_runner("home")?);
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        if let Work::Decode(_) = job.work {
            command.env("GLIBC_TUNABLES", KEEP_FREED_PAGES);
        } else if (job.role, contender) == (Role::Python, OURS) {
            command.env("PYTHONPATH", self.programs.python_package()?);
        }
        Ok(command)
    }

    fn server(&self, contender: Contender, job: &Job) -> Outcome<Vec<String>> {
        let mut words = match contender {
            MCP => self.python("serve_mcp"),
            _ => vec![self.built(&format!("serve-{contender}"))?],
        };
        words.push(job.to_string());
        words.extend((job.transport != Transport::Stdio).then(|| "ADDRESS".into()));
        Ok(words)
    }

    /// It leads to the canned server, unless the work needs more of a server than that has.
    fn bridge(&self, job: &Job) -> Outcome<Vec<String>> {
        let mut words = vec![self.programs.command()?.display().to_string(), "bridge".into()];
        if job.transport != Transport::Stdio {
            words.extend(["--listen", "ADDRESS", "--max-children", "2000"].map(String::from));
        }
        if matches!(job.work, Work::Gather | Work::Listen) {
            words.push("--".into());
            words.extend(self.server(OURS, &Job { transport: Transport::Stdio, ..*job })?);
        } else {
            words.extend(["--url", "URL"].map(String::from));
        }
        Ok(words)
    }

    /// With no `npx` in front, no log, and no search for the transport.
    fn mcp_remote(&self) -> Vec<String> {
        let node = self.installed("node22/bin/node");
        let script = self.installed("mcp-remote/node_modules/mcp-remote/dist/proxy.js");
        let words = [&node, &script, "URL", "--allow-http", "--silent", "--transport", "http-only"];
        words.map(String::from).into()
    }

    fn python(&self, script: &str) -> Vec<String> {
        vec![self.installed("mcp-2.4.1/bin/python"), format!("python/{script}.py")]
    }

    fn built(&self, package: &str) -> Outcome<String> {
        Ok(self.programs.build(package)?.display().to_string())
    }

    fn installed(&self, file: &str) -> String {
        self.programs.installed(file).display().to_string()
    }
}

/// What the first gives, and then what the second does.
pub(crate) fn side_by_side<T: Send>(
    first: impl FnOnce() -> Outcome<Vec<T>> + Send,
    second: impl FnOnce() -> Outcome<Vec<T>>,
) -> Outcome<Vec<T>> {
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        let mut all = first.join().unwrap_or(Err("a measurement panicked".into()))?;
        all.extend(second?);
        Ok(all)
    })
}
