//! Which server the command line names, and how to reach it.

use std::path::Path;

use mcp_sansio_blocking::{HttpTransport, Server, config_file};

use crate::cli::{Connection, Transport};
use crate::failure::{Failure, Outcome};
use crate::suggest;

const WAYS: &str = "--url URL, --config FILE --server NAME, or -- COMMAND";

pub(crate) fn server(connection: &Connection) -> Outcome<Server> {
    let mut server = match (&connection.url, &connection.config, connection.command.as_slice()) {
        (Some(url), None, []) => Server::url(url),
        (None, Some(file), []) => listed(file, connection.server.as_deref())?,
        (None, None, [program, args @ ..]) => Server::command(program).args(args).inherit_env(),
        (None, None, []) => return Err(Failure::usage(format!("name a server: {WAYS}"))),
        _ => return Err(Failure::usage(format!("name only one server: {WAYS}"))),
    };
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

fn listed(file: &Path, name: Option<&str>) -> Outcome<Server> {
    let (entries, file) = (config_file::read(file)?, file.display().to_string());
    let names: Vec<&str> = entries.iter().map(config_file::Entry::name).collect();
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
    Ok(entry.server()?)
}

/// The server as the user named it, with nothing that can hold a key.
pub(crate) fn label(server: &Server, connection: &Connection) -> String {
    let program = || connection.command.first().map(|it| it.to_string_lossy().into_owned());
    let file = || connection.config.as_ref().map(|file| file.display().to_string());
    let host = server.as_url().map(|url| format!("{}:{}", url.host(), url.port()));
    host.or_else(|| connection.server.clone()).or_else(program).or_else(file).unwrap_or_default()
}
