//! The methods of a [`Server`] that is a command.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use super::launch::Launch;
use super::program::Program;
use super::route::{Route, Server, invalid};
use super::stderr::Relay;
use crate::hook::{HandlerError, Runs};

impl Server {
    /// A program to launch and speak to over its stdin and stdout. No shell is involved.
    ///
    /// It gets a process group of its own (a job object on Windows), and only the variables that
    /// programs need in order to run, such as `PATH` and `HOME`.
    pub fn command(program: impl AsRef<OsStr>) -> Self {
        let program = Program { name: program.as_ref().into(), ..Program::default() };
        if program.name.is_empty() {
            return Self { route: Err(invalid("the server's command is empty")) };
        }
        Self { route: Ok(Route::Process(program)) }
    }

    /// Adds an argument to the command.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments to the command.
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let args = args.into_iter().map(|arg| arg.as_ref().into());
        self.program("an argument", |it| it.args.extend(args))
    }

    /// Sets a variable in the command's environment. If it looks like a key, it is treated as a secret.
    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        let (name, value) = (name.as_ref(), value.as_ref());
        if name.is_empty() || name.as_encoded_bytes().contains(&b'=') {
            let flaw = "the name of an environment variable is empty or has an \"=\"";
            return self.change(|_| Err(invalid(flaw)));
        }
        self.program("a variable", |it| it.env.push((name.into(), value.into())))
    }

    /// Passes the command this process's whole environment, with any secrets in it.
    pub fn inherit_env(self) -> Self {
        self.program("an environment", |it| it.inherit_env = true)
    }

    /// Sets the command's working directory.
    pub fn current_dir(self, directory: impl Into<PathBuf>) -> Self {
        self.program("a working directory", |it| it.directory = Some(directory.into()))
    }

    /// Passes the command's stderr to `handler`, in chunks that are cut anywhere. Keys from its
    /// variables and options show as `[secret]`.
    ///
    /// The handler runs on a thread of its own and never holds up the server. If it falls 4 MiB
    /// behind, it gets a line that counts the bytes it missed. A server that is not a command has
    /// no stderr, so its handler is never called.
    pub fn on_stderr(mut self, handler: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        if let Ok(Route::Process(program)) = &mut self.route {
            program.on_stderr = Some(Relay::new(Box::new(handler)));
        }
        self
    }

    /// Lets `hook` change the command before each launch, as for a sandbox. The exit status, stderr
    /// and the staged shutdown work as without it.
    ///
    /// It runs on a thread of its own and may block. If it fails or panics, nothing is launched, and
    /// the calls that wait fail. Several hooks run in the order in which they were given.
    ///
    /// ```
    /// # use mcp_sansio_client::Server;
    /// let server = Server::command("mcp-server-everything").on_launch(|launch| {
    ///     launch.wrap("nice", ["-n", "10"]).env("SANDBOXED", "1");
    ///     Ok(())
    /// });
    /// ```
    pub fn on_launch(
        self,
        hook: impl Fn(&mut Launch) -> Result<(), HandlerError> + Send + Sync + 'static,
    ) -> Self {
        let runs = Runs::default();
        self.program("a hook for its launch", |it| {
            it.hooks.push(Arc::new(hook));
            it.on_launch = Some(Arc::new(move |program, build| {
                let runs = runs.clone();
                let run = move |_| program.pass_through(build);
                Box::pin(async move { runs.run("the hook for the launch", run).await })
            }));
        })
    }

    #[cfg(feature = "config-file")]
    pub(crate) fn hiding(self, secrets: &mcp_sansio::Secrets) -> Self {
        self.program("secrets", |it| it.known_secrets = secrets.clone())
    }

    fn program(self, setting: &str, change: impl FnOnce(&mut Program)) -> Self {
        self.change(|route| {
            let Route::Process(program) = route else {
                return Err(invalid(format!("only a server that is a command takes {setting}")));
            };
            change(program);
            Ok(())
        })
    }
}
