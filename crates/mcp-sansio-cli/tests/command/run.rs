//! Runs the command in a folder of its own.

use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// The argument that makes the test program a server.
pub(crate) const SERVE: &str = "serve-on-stdio";

pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Has the server on stdio answer this method with this result, exactly as it is spelled.
    pub(crate) fn can(&self, method: &str, result: &str) {
        self.write(
            &format!("canned/{method}"),
            format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{result}}}"#),
        );
    }

    /// The server's process id, then the methods that it has seen.
    pub(crate) fn journal(&self) -> Vec<String> {
        let journal = fs::read_to_string(self.path("journal")).unwrap_or_default();
        journal.lines().map(String::from).collect()
    }

    /// The command with these arguments, of which `SERVER` stands for `-- THE-TEST-SERVER`.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-sansio"));
        let server = env::current_exe().unwrap();
        for &arg in args {
            match arg {
                "SERVER" => command.args([OsStr::new("--"), server.as_ref(), SERVE.as_ref()]),
                arg => command.arg(arg),
            };
        }
        command.current_dir(&self.0).env("JOURNAL", self.path("journal"));
        command.env("MCP_SANSIO_TOKENS", self.path("tokens"));
        command.env("MCP_SANSIO_HISTORY", self.path("history"));
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(
            &mut command,
            crate::system::CREATE_NO_WINDOW,
        );
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The command, as a shell starts it after running `setup`.
    #[cfg(unix)]
    pub(crate) fn command_after(&self, setup: &str, args: &[&str]) -> Command {
        let (inner, mut shell) = (self.command(args), Command::new("sh"));
        shell.args(["-c", &format!(r#"{setup}; exec "$@""#), "sh"]);
        shell.arg(inner.get_program()).args(inner.get_args()).current_dir(&self.0);
        shell.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        shell
    }

    /// Runs the command with its stdout in a file, and gives that file's bytes too.
    pub(crate) fn run_into_file(&self, args: &[&str]) -> (Ran, Vec<u8>) {
        let file = fs::File::create(self.path("stdout")).unwrap();
        let ran = Ran::after(self.command(args).stdout(file).spawn().unwrap());
        (ran, fs::read(self.path("stdout")).unwrap())
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.run_with_input(args, "")
    }

    pub(crate) fn run_with_input(&self, args: &[&str], input: &str) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        // A command that has no use for its input may have ended already.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Ran::after(child)
    }
}

pub(crate) fn run(args: &[&str]) -> Ran {
    Sandbox::new().run(args)
}

#[derive(Debug)]
pub(crate) struct Ran {
    code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    /// Waits for the command. No control character may come out, but in content that goes to a file.
    pub(crate) fn after(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let is_active = |c: char| c.is_control() && c != '\n' && c != '\t';
        assert!(
            !stdout.contains(is_active) && !stderr.contains(is_active),
            "{stdout:?} {stderr:?}"
        );
        Self { code: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Checks for success with this text in stdout.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self.exits(0)
    }

    /// Checks for this text in stderr.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// All of stdout, as one value.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:#?}"))
    }
}
