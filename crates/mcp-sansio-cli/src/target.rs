//! Which server the command line names, and how to reach it.

use std::ops::Deref;
use std::path::Path;

use mcp_sansio_blocking::config_file::{self, Entry, LoginSettings, Route, Settings};
use mcp_sansio_blocking::{Builder, HttpTransport, Server};

use crate::cli::{Connection, Transport};
use crate::failure::{Failure, Outcome};
use crate::{output, suggest, tokens};

const WAYS: &str = "--url URL, --config FILE --server NAME, or -- COMMAND";

/// A server, with all else that its config entry says.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) server: Server,
    /// A sentence for each of the entry's settings that is not honoured. The user must see them.
    pub(crate) warnings: Vec<String>,
    settings: Option<Settings>,
}

impl Target {
    fn typed(server: Server) -> Self {
        Self { server, warnings: Vec::new(), settings: None }
    }

    fn listed(settings: Settings) -> Self {
        let mut warnings = settings.warnings.clone();
        if let Route::Process(process) = &settings.route
            && !process.withheld.is_empty()
        {
            let names = suggest::list(&Vec::from_iter(process.withheld.iter().map(String::as_str)));
            warnings.push(format!(
                "unlike its host, this command keeps secrets from the server: {names}; \
                 --env NAME passes one on"
            ));
        }
        Self { server: Server::from(&settings), warnings, settings: Some(settings) }
    }

    /// A builder with the entry's timeouts, and the tokens of an earlier login.
    pub(crate) fn builder(&self) -> Outcome<Builder> {
        let oauth = if self.login().is_some() { tokens::stored(&self.server)? } else { None };
        Ok(oauth.into_iter().fold(self.builder_to_log_in(), Builder::oauth))
    }

    /// The same without tokens.
    pub(crate) fn builder_to_log_in(&self) -> Builder {
        let builder = mcp_sansio_blocking::builder(self.server.clone());
        builder.configure(|config| self.settings.iter().fold(config, |it, own| own.configure(it)))
    }

    /// What the entry sets for a login, or `None` if it turns OAuth off.
    pub(crate) fn login(&self) -> Option<LoginSettings> {
        match self.settings.as_ref().map(|settings| &settings.route) {
            Some(Route::Remote(remote)) => remote.login.clone(),
            _ => Some(LoginSettings::default()),
        }
    }
}

impl Deref for Target {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

/// A config entry, as its own host would run it. Nothing is launched or printed.
pub(crate) fn of_entry(entry: &Entry) -> Outcome<Target> {
    Ok(Target::listed(entry.settings()?))
}

/// The server that the command line names, with the flags that change it.
pub(crate) fn server(connection: &Connection) -> Outcome<Target> {
    let target = match (&connection.url, &connection.config, connection.command.as_slice()) {
        (Some(url), None, []) => Target::typed(Server::url(url)),
        (None, Some(file), []) => {
            yield_to_flags(of_entry(&chosen(file, connection.server.as_deref())?)?, connection)?
        }
        (None, None, [program, args @ ..]) => {
            Target::typed(Server::command(program).args(args).inherit_env())
        }
        (None, None, []) => return Err(Failure::usage(format!("name a server: {WAYS}"))),
        _ => return Err(Failure::usage(format!("name only one server: {WAYS}"))),
    };
    target.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    Ok(Target { server: with_flags(target.server, connection)?, ..target })
}

fn with_flags(mut server: Server, connection: &Connection) -> Outcome<Server> {
    for header in &connection.headers {
        let (name, value) = split_header(header)?;
        server = server.header(name, value);
    }
    for variable in &connection.env {
        let pair = variable.split_once('=');
        let (name, value) = pair.ok_or_else(|| Failure::usage("--env takes KEY=VALUE"))?;
        server = server.env(name, value);
    }
    Ok(match connection.transport {
        Some(Transport::StreamableHttp) => server.transport(HttpTransport::Streamable),
        Some(Transport::Sse) => server.transport(HttpTransport::Sse),
        None => server,
    })
}

/// No part of a malformed header is shown, since there is no telling which part is the secret.
pub(crate) fn split_header(header: &str) -> Outcome<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && !name.contains([' ', '=']);
    let pair = header.split_once(':').map(|(name, value)| (name.trim(), value.trim()));
    pair.filter(|(name, value)| is_name(name) && !value.is_empty()).ok_or_else(|| {
        Failure::usage("--header takes a name, a colon and a value")
            .hint("put it in quotes: --header 'X-Api-Key: VALUE'")
    })
}

fn chosen(file: &Path, name: Option<&str>) -> Outcome<Entry> {
    let (entries, file) = (config_file::read(file)?, file.display().to_string());
    let enabled = Vec::from_iter(entries.iter().filter(|entry| !entry.is_disabled()));
    let names: Vec<&str> = entries.iter().map(Entry::name).collect();
    let entry = match (name, &entries[..], &enabled[..]) {
        (_, [], _) => return Err(Failure::usage(format!("{file} lists no servers"))),
        (None, [only], _) | (None, _, &[only]) => only,
        (None, ..) => {
            let hint = format!("choose one with --server: {}", suggest::list(&names));
            return Err(Failure::usage(format!("{file} lists several servers")).hint(hint));
        }
        (Some(name), ..) => {
            let entry = entries.iter().find(|entry| entry.name() == name);
            entry.ok_or_else(|| suggest::unknown(&file, "server", name, names))?
        }
    };
    Ok(entry.clone())
}

/// Takes out of an entry what a flag gives in its place.
fn yield_to_flags(target: Target, connection: &Connection) -> Outcome<Target> {
    let Some(mut settings) = target.settings else { return Ok(target) };
    match &mut settings.route {
        Route::Remote(remote) => {
            for header in &connection.headers {
                remote.omit_header(split_header(header)?.0);
            }
        }
        Route::Process(process) => {
            let given = || connection.env.iter().filter_map(|pair| Some(pair.split_once('=')?.0));
            process.withheld.retain(|name| given().all(|given| given != name));
        }
    }
    Ok(Target::listed(settings))
}

/// The server as the user named it, with nothing that can hold a key.
pub(crate) fn label(server: &Server, connection: &Connection) -> String {
    let program = || connection.command.first().map(|it| it.to_string_lossy().into_owned());
    let file = || connection.config.as_ref().map(|file| file.display().to_string());
    let host = server.as_url().map(|url| format!("{}:{}", url.host(), url.port()));
    host.or_else(|| connection.server.clone()).or_else(program).or_else(file).unwrap_or_default()
}
