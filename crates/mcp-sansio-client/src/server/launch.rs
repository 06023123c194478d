//! The settings of a server that is a child process.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use mcp_sansio::Secrets;
use mcp_sansio::shared::names_credential;

use super::stderr::Relay;
use super::{Route, Server, invalid};

/// How long a value has to be to count as a key when no name says that it is one.
const SHORTEST_UNNAMED_KEY: usize = 12;

#[derive(Clone, Default)]
pub(crate) struct Launch {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) inherit_env: bool,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) on_stderr: Option<Arc<Relay>>,
}

impl Launch {
    /// The keys among the variables and the options that the server is given.
    pub(crate) fn secrets(&self) -> Secrets {
        // A key that was copied from a variable, as by `${TOKEN}`, is one wherever it stands now.
        let texts = self.args.iter().chain(self.env.iter().map(|(_, value)| value));
        let given = texts.map(|text| text.to_string_lossy()).collect::<Vec<_>>().join("\0");
        let inherited = env::vars_os()
            .filter(|(_, value)| self.inherit_env || given.contains(&*value.to_string_lossy()));
        // Most of what a desktop sets is short, such as a user's name, and no key.
        let may_be_key = |(name, value): &(OsString, OsString)| {
            names_credential(&name.to_string_lossy()) || value.len() >= SHORTEST_UNNAMED_KEY
        };
        let mut secrets = Secrets::new();
        for (name, value) in inherited.filter(may_be_key).chain(self.env.iter().cloned()) {
            secrets = secrets.variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        let mut option = String::new();
        for arg in self.args.iter().map(|arg| arg.to_string_lossy()) {
            let named = arg.split_once('=').filter(|(name, _)| !name.contains('/'));
            // A word that is neither an option's value nor a URL is a package, a script or a folder.
            // So is what follows a short option, unless it is long and has none of their marks.
            let is_unmarked = arg.len() >= SHORTEST_UNNAMED_KEY && !arg.contains(['/', '@', '.']);
            let is_value = option.starts_with("--") || !option.is_empty() && is_unmarked;
            if is_value && (!arg.starts_with('-') || is_unmarked && !arg.starts_with("--"))
                || arg.contains("://")
            {
                secrets = secrets.variable(&option, &arg);
            }
            if let Some((name, value)) = named {
                secrets = secrets.variable(name, value);
            }
            option =
                if arg.starts_with('-') && named.is_none() { arg.into() } else { String::new() };
        }
        secrets
    }
}

impl Server {
    /// A program to launch and speak to over its stdin and stdout. No shell is involved.
    ///
    /// It gets a process group of its own (a job object on Windows), and only the variables that
    /// programs need in order to run, such as `PATH` and `HOME`.
    pub fn command(program: impl AsRef<OsStr>) -> Self {
        let launch = Launch { program: program.as_ref().into(), ..Launch::default() };
        if launch.program.is_empty() {
            return Self { route: Err(invalid("the server's command is empty")) };
        }
        Self { route: Ok(Route::Process(launch)) }
    }

    /// Adds an argument to the command.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments to the command.
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let args = args.into_iter().map(|arg| arg.as_ref().into());
        self.launch("an argument", |launch| launch.args.extend(args))
    }

    /// Sets a variable in the command's environment. If it looks like a key, it is treated as a secret.
    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        let (name, value) = (name.as_ref(), value.as_ref());
        if name.is_empty() || name.as_encoded_bytes().contains(&b'=') {
            let flaw = "the name of an environment variable is empty or has an \"=\"";
            return self.change(|_| Err(invalid(flaw)));
        }
        self.launch("a variable", |launch| launch.env.push((name.into(), value.into())))
    }

    /// Passes the command this process's whole environment, with any secrets in it.
    pub fn inherit_env(self) -> Self {
        self.launch("an environment", |launch| launch.inherit_env = true)
    }

    /// Sets the command's working directory.
    pub fn current_dir(self, directory: impl Into<PathBuf>) -> Self {
        self.launch("a working directory", |launch| launch.directory = Some(directory.into()))
    }

    /// Passes the command's stderr to `handler`, in chunks that are cut anywhere. Keys from its
    /// variables and options show as `[secret]`.
    ///
    /// The handler runs on a thread of its own and never holds up the server. If it falls 4 MiB
    /// behind, it gets a line that counts the bytes it missed. A server that is not a command has
    /// no stderr, so its handler is never called.
    pub fn on_stderr(mut self, handler: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        if let Ok(Route::Process(launch)) = &mut self.route {
            launch.on_stderr = Some(Relay::new(Box::new(handler)));
        }
        self
    }

    fn launch(self, setting: &str, change: impl FnOnce(&mut Launch)) -> Self {
        self.change(|route| {
            let Route::Process(launch) = route else {
                return Err(invalid(format!("only a server that is a command takes {setting}")));
            };
            change(launch);
            Ok(())
        })
    }
}
