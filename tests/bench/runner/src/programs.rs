//! Builds and installs the benchmark's programs in the background, as they are asked for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::{env, fs};

use bench_harness::Outcome;

/// The repository, as seen from the folder that the runner works in.
const PROJECT: &str = "../..";

/// The packages of one contender share a build. Any other is built alone, so that no contender's
/// features reach another's dependencies.
const TOGETHER: [&[&str]; 3] = [
    &["bench-mcp-sansio", "serve-mcp-sansio"],
    &["bench-rmcp", "serve-rmcp"],
    &["bench-floor", "serve-floor", "bench-server", "bench-host"],
];

/// The parts of the Python package that no row runs, and that take minutes to optimise.
const NEVER_RUN: [&[&str]; 4] = [
    &["jsonschema", "jsonschema-graph", "jsonschema-regex", "referencing", "num-bigint"],
    &["aho-corasick", "fancy-regex", "regex", "regex-automata", "regex-syntax"],
    &["mcp-sansio-oauth", "ring", "rustls", "rustls-webpki"],
    &["mcp-sansio-bridge", "mcp-sansio-config", "mcp-sansio-server"],
];

/// A path that it gives can be used after [`wait`](Self::wait).
#[derive(Default)]
pub(crate) struct Programs {
    /// All that was asked for, each with its thread until that is joined.
    making: Mutex<HashMap<String, Option<JoinHandle<Outcome>>>>,
}

impl Programs {
    /// The package's executable.
    pub(crate) fn build(&self, package: &str) -> Outcome<PathBuf> {
        let alone = [package];
        let packages = TOGETHER.into_iter().find(|it| it.contains(&package)).unwrap_or(&alone);
        let mut build = cargo(".", "..")?;
        build.args(packages.iter().map(|package| format!("--package={package}")));
        self.once(&packages.join(", "), move || output(&mut build).map(drop));
        beside_runner(package)
    }

    /// The `mcp-sansio` command.
    pub(crate) fn command(&self) -> Outcome<PathBuf> {
        let mut build = cargo(PROJECT, "project")?;
        self.once("the command", move || output(build.arg("--package=mcp-sansio-cli")).map(drop));
        beside_runner("project/release/mcp-sansio")
    }

    /// A folder from which Python can import `mcp_sansio`, as its wheel would have laid it out.
    pub(crate) fn python_package(&self) -> Outcome<PathBuf> {
        self.once("the Python package", || {
            let source = format!("{PROJECT}/crates/mcp-sansio-python");
            let mut build = cargo(&source, "project")?;
            // Its build script would compile the command, which no row runs from there. Any file can stand in.
            build.env("MCP_SANSIO_COMMAND", "build.rs").env("PYO3_BUILD_EXTENSION_MODULE", "1");
            // This alone would set its dependencies apart from those of the command.
            build.arg("--config=profile.release.strip='debuginfo'");
            for name in NEVER_RUN.concat() {
                build.arg(format!("--config=profile.release.package.{name}.opt-level=0"));
            }
            output(&mut build)?;

            let package = beside_runner("site/mcp_sansio")?;
            fs::create_dir_all(&package)?;
            for file in fs::read_dir(format!("{source}/python/mcp_sansio"))? {
                let file = file?;
                if file.file_type()?.is_file() {
                    fs::copy(file.path(), package.join(file.file_name()))?;
                }
            }
            let library = beside_runner("project/release/libmcp_sansio_native.so")?;
            fs::copy(library, package.join("_native.abi3.so"))?;
            Ok(())
        });
        beside_runner("site")
    }

    /// A file of the peers that come from PyPI and npm, or of what runs them.
    pub(crate) fn installed(&self, file: &str) -> PathBuf {
        let mut install = Command::new(format!("{PROJECT}/.ci/install"));
        self.once("the peers", move || output(install.arg("bench")).map(drop));
        let usual = || format!("{PROJECT}/target/servers").into();
        Path::new(&env::var_os("MCP_SANSIO_SERVERS").unwrap_or_else(usual)).join(file)
    }

    /// Returns when nothing is being made, so that nothing disturbs a measurement.
    pub(crate) fn wait(&self) -> Outcome {
        let mut making = self.making();
        let threads = making.values_mut().filter_map(Option::take);
        threads
            .map(|it| it.join().unwrap_or(Err("a build panicked".into())))
            .fold(Ok(()), Result::and)
    }

    fn once(&self, name: &str, make: impl FnOnce() -> Outcome + Send + 'static) {
        self.making().entry(name.into()).or_insert_with(|| {
            eprintln!("making {name}");
            Some(thread::spawn(make))
        });
    }

    fn making(&self) -> MutexGuard<'_, HashMap<String, Option<JoinHandle<Outcome>>>> {
        self.making.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A release build of the workspace in that folder, which gives way to any run beside it. cargo has the
/// builds into one `target` take turns.
fn cargo(folder: &str, target: &str) -> Outcome<Command> {
    let mut command = Command::new("nice");
    command.args(["-n19", "cargo", "build", "--release", "--locked", "--manifest-path"]);
    command.arg(format!("{folder}/Cargo.toml")).env("CARGO_TARGET_DIR", beside_runner(target)?);
    Ok(command)
}

pub(crate) fn beside_runner(name: &str) -> Outcome<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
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
