//! The settings of a server that is a child process.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use mcp_sansio::Secrets;
use mcp_sansio::shared::names_credential;

use super::launch::Launch;
use super::stderr::Relay;
use crate::hook::HandlerError;

/// How long a value has to be to count as a key when no name says that it is one.
const SHORTEST_UNNAMED_KEY: usize = 12;

#[derive(Clone, Default)]
pub(crate) struct Program {
    pub(crate) name: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) inherit_env: bool,
    pub(crate) directory: Option<PathBuf>,
    /// Keys that a config entry took from files, which can't be told from the arguments alone.
    #[cfg(feature = "config-file")]
    pub(crate) known_secrets: Secrets,
    pub(crate) on_stderr: Option<Arc<Relay>>,
    pub(crate) on_launch: Option<Arc<Prepare>>,
    pub(super) hooks: Vec<Arc<Hook>>,
}

type Hook = dyn Fn(&mut Launch) -> Result<(), HandlerError> + Send + Sync;

/// Has the user's hooks see a program's command. A program that sets none links none of this.
pub(crate) type Prepare = dyn Fn(Program, Build) -> Prepared + Send + Sync;
type Build = fn(&Program) -> Launch;
type Prepared = Pin<Box<dyn Future<Output = Result<(Program, Launch), String>> + Send>>;

/// How a child finds its way through the user's network, which it can't do without. Some programs read
/// only one spelling.
const NETWORK_ENV: [&str; 16] = [
    "ALL_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "all_proxy",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_ENV_PROXY",
    "NODE_USE_SYSTEM_CA",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "UV_NATIVE_TLS",
];

impl Program {
    /// The host's proxy and certificate settings, which every server gets.
    pub(crate) fn network_env() -> impl Iterator<Item = (OsString, OsString)> {
        NETWORK_ENV.into_iter().filter_map(|name| Some((name.into(), env::var_os(name)?)))
    }

    /// Gives the command as the hooks leave it. The settings then name its program and directory, for
    /// errors, and have whatever was added, so that a key in that is hidden too.
    pub(super) fn pass_through(mut self, build: Build) -> Result<(Self, Launch), HandlerError> {
        let variables = |launch: &Launch| -> Vec<(OsString, OsString)> {
            launch
                .get_envs()
                .filter_map(|(name, value)| Some((name.into(), value?.into())))
                .collect()
        };
        let mut launch = build(&self);
        if self.inherit_env {
            launch.envs(env::vars_os()).envs(self.env.iter().cloned());
        }
        let (program, before) = (launch.get_program().to_owned(), variables(&launch));
        self.hooks.iter().try_for_each(|hook| hook(&mut launch))?;
        let after = variables(&launch);
        launch.env_clear().envs(after.iter().cloned());
        if launch.get_program() != program {
            self.name = launch.get_program().into();
        }
        self.directory = launch.get_current_dir().map(Into::into);
        self.args.extend(launch.get_args().map(Into::into));
        self.env.extend(after.into_iter().filter(|variable| !before.contains(variable)));
        Ok((self, launch))
    }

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
        #[cfg(feature = "config-file")]
        secrets.clone_from(&self.known_secrets);
        // A proxy's address may hold a password.
        let proxies =
            Self::network_env().filter(|(_, value)| value.to_string_lossy().contains('@'));
        for (name, value) in
            inherited.filter(may_be_key).chain(proxies).chain(self.env.iter().cloned())
        {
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
