//! Which server the command line names, and how to reach it.

use std::ops::Deref;
use std::path::Path;

use mcp_sansio_blocking::config_file::{self, Entry};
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
}

impl Target {
    fn typed(server: Server) -> Self {
        Self { server, warnings: Vec::new() }
    }

    /// A builder with the entry's timeouts, and the tokens of an earlier login.
    pub(crate) fn builder(&self) -> Outcome<Builder> {
        Ok(tokens::stored(&self.server)?.into_iter().fold(self.builder_to_log_in(), Builder::oauth))
    }

    /// The same without tokens.
    pub(crate) fn builder_to_log_in(&self) -> Builder {
        mcp_sansio_blocking::builder(self.server.clone())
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
    Ok(Target::typed(entry.server()?))
}

/// The server that the command line names, with the flags that change it.
pub(crate) fn server(connection: &Connection) -> Outcome<Target> {
    let target = match (&connection.url, &connection.config, connection.command.as_slice()) {
        (Some(url), None, []) => Target::typed(Server::url(url)),
        (None, Some(file), []) => listed(file, connection.server.as_deref())?,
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

fn listed(file: &Path, name: Option<&str>) -> Outcome<Target> {
    let (entries, file) = (config_file::read(file)?, file.display().to_string());
    let names: Vec<&str> = entries.iter().map(Entry::name).collect();
    let entry = match (name, entries.as_slice()) {
        (_, []) => return Err(Failure::usage(format!("{file} lists no servers"))),
        (None, [only]) => only,
        (None, _) => {
            let hint = format!("choose one with --server: {}", suggest::list(&names));
            return Err(Failure::usage(format!("{file} lists several servers")).hint(hint));
        }
        (Some(name), _) => {
            let entry = entries.iter().find(|entry| entry.name() == name);
            entry.ok_or_else(|| suggest::unknown(&file, "server", name, names))?
        }
    };
    of_entry(entry)
}

/// The server as the user named it, with nothing that can hold a key.
pub(crate) fn label(server: &Server, connection: &Connection) -> String {
    let program = || connection.command.first().map(|it| it.to_string_lossy().into_owned());
    let file = || connection.config.as_ref().map(|file| file.display().to_string());
    let host = server.as_url().map(|url| format!("{}:{}", url.host(), url.port()));
    host.or_else(|| connection.server.clone()).or_else(program).or_else(file).unwrap_or_default()
}
