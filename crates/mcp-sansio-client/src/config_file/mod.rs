//! The servers that people have set up in Claude, Cursor, VS Code and other hosts.
//!
//! ```no_run
//! # use mcp_sansio_client::config_file;
//! for entry in config_file::read(".vscode/mcp.json")? {
//!     match entry.server() {
//!         Ok(server) => println!("{}: {server:?}", entry.name()),
//!         Err(error) => eprintln!("{error}"),
//!     }
//! }
//! # Ok::<(), mcp_sansio::Error>(())
//! ```
//!
//! The crate `mcp-sansio-config` does the reading. This makes a client's settings of what it finds.

use std::path::Path;

use mcp_sansio::Error;
pub use mcp_sansio_config::{HeaderHelper, LoginSettings, Process, Remote, Route, Settings};

use crate::Server;

/// Reads the servers of a JSON or TOML file, in its order. Its name says whose rules apply.
///
/// Nothing is launched. A config file names programs to run, so read only one that the user trusts.
///
/// # Errors
/// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the file can't be read or parsed, has no list
/// of servers, or is past a limit. A bad entry costs only itself: see [`Entry::settings`].
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Entry>, Error> {
    Ok(mcp_sansio_config::read(path)?.into_iter().map(Entry).collect())
}

/// One named server of a config file.
#[derive(Clone, Debug)]
pub struct Entry(mcp_sansio_config::Entry);

impl Entry {
    /// The name that the file gives it.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Whether its host would leave it off.
    pub fn is_disabled(&self) -> bool {
        self.0.is_disabled()
    }

    /// How to reach it. Its timeouts, its OAuth client and any warnings are in its
    /// [`settings`](Self::settings).
    ///
    /// # Errors
    /// As for [`settings`](Self::settings).
    pub fn server(&self) -> Result<Server, Error> {
        Ok(Server::from(&self.settings()?))
    }

    /// How its host would run it. Variables and `.env` files are read now.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the entry is disabled or wrong, uses a
    /// variable that has no value, is past a limit, or is to run in a sandbox or on another machine.
    /// The message names the file, the server and the cause.
    pub fn settings(&self) -> Result<Settings, Error> {
        let settings = self.0.settings()?;
        // A header that can't be sent would otherwise show only later, without the file's name.
        Server::from(&settings).config().map(|_| settings).map_err(|cause| self.0.error(cause))
    }
}

impl From<&Settings> for Server {
    fn from(settings: &Settings) -> Self {
        match &settings.route {
            Route::Process(process) => {
                let server =
                    Self::command(&process.program).args(&process.args).hiding(&process.secrets);
                let server = process.directory.iter().fold(server, Self::current_dir);
                process.env.iter().fold(server, |server, (name, value)| server.env(name, value))
            }
            Route::Remote(remote) => at_url(remote),
        }
    }
}

#[cfg(feature = "http")]
fn at_url(remote: &Remote) -> Server {
    let server = Server::url(&remote.url).transport(remote.transport);
    let server = remote.headers.iter().fold(server, |it, (name, value)| it.header(name, value));
    match remote.helper.clone() {
        Some(helper) => server.headers_with(async move |_| Ok(helper.headers()?)),
        None => server,
    }
}

#[cfg(not(feature = "http"))]
fn at_url(_: &Remote) -> Server {
    let cause = "it is a URL, and this program was built without the feature `http`";
    Server { route: Err(Error::new(mcp_sansio::ErrorKind::InvalidInput, cause)) }
}

#[cfg(feature = "oauth")]
impl crate::OAuth {
    /// Uses the client, the scopes and all else that a config entry sets for its login.
    pub fn for_entry(self, login: &LoginSettings) -> Self {
        use crate::auth::OAuthConfig;
        login.redirect_uri.iter().fold(self, Self::redirect_uri).configure(|mut config| {
            config = login.client_id.iter().fold(config, OAuthConfig::client_id);
            config = login.client_secret.iter().fold(config, OAuthConfig::client_secret);
            config = login.issuer.iter().fold(config, OAuthConfig::issuer);
            config = login.resource.iter().fold(config, OAuthConfig::resource);
            if login.scopes.is_empty() { config } else { config.scopes(&login.scopes) }
        })
    }
}
