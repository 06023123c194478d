//! The server, as the subcommands use it.

use std::sync::mpsc;
use std::thread;

use mcp_sansio_blocking::model::{FromResult, LogLevel, ServerInfo};
use mcp_sansio_blocking::{
    Builder, Client, Config, Diagnostic, Error, Event, Json, Offer, Request, State, Watch,
};

use crate::cli::{Connection, Style};
use crate::elicit::Person;
use crate::failure::{Failure, Outcome};
use crate::{output, render, shutdown, target};

pub(crate) struct Remote {
    pub(crate) client: Client,
    verbose: bool,
}

/// A result as the server wrote it, for `--json`, and as its type.
pub(crate) struct Reply<T> {
    pub(crate) raw: Json,
    pub(crate) typed: T,
}

impl Remote {
    pub(crate) fn connected(connection: &Connection, style: Style) -> Outcome<Self> {
        let remote = Self::new(builder(connection, style)?, style)?;
        remote.connect()?;
        Ok(remote)
    }

    pub(crate) fn new(builder: Builder, style: Style) -> Outcome<Self> {
        let remote = Self::quiet(builder, style)?;
        if style.verbose {
            narrate(remote.client.watch());
        }
        Ok(remote)
    }

    /// One that leaves the session's events to its caller.
    pub(crate) fn quiet(builder: Builder, style: Style) -> Outcome<Self> {
        Ok(Self { client: builder.build()?, verbose: style.verbose })
    }

    pub(crate) fn connect(&self) -> Outcome<ServerInfo> {
        let connecting = shutdown::begin(&self.client, || self.client.asynchronous().connect());
        let info = connecting.wait().map_err(Failure::connecting)?;
        if self.verbose && info.capabilities.logging.is_some() {
            self.try_to("ask for log messages", Request::set_log_level(LogLevel::Debug));
        }
        Ok(info)
    }

    /// Makes a request, showing its progress meanwhile.
    pub(crate) fn send<T: FromResult>(&self, request: Request<T>) -> Result<Reply<T>, Error> {
        let outcome = shutdown::begin(&self.client, || self.client.start(request.raw()))
            .on_progress(|progress| output::status(&render::progress(&progress)))
            .wait();
        output::clear_status();
        let raw = outcome?;
        let mut report = |repair: Diagnostic| {
            if self.verbose {
                output::note(&format!("client: {repair}"));
            }
        };
        Ok(Reply { typed: T::from_result(&raw, &mut report)?, raw })
    }

    fn try_to(&self, purpose: &str, request: Request<()>) {
        if let Err(error) = self.send(request) {
            output::note(&format!("warning: can't {purpose}: {error}"));
        }
    }
}

/// A builder with all that the command line sets.
pub(crate) fn builder(connection: &Connection, style: Style) -> Outcome<Builder> {
    let mut server = target::server(connection)?;
    if style.verbose && !connection.command.is_empty() {
        server = server.on_stderr(|chunk| output::prompt(&String::from_utf8_lossy(chunk)));
    }
    let mut builder =
        mcp_sansio_blocking::builder(server).configure(|config| limit(config, connection));
    if !connection.no_input {
        let person = Person::default();
        builder = builder
            .on_elicitation(move |request, asking| Ok(person.ask(&request, &asking)))
            .configure(|config| config.offer(Offer::UrlElicitation));
    }
    Ok(builder)
}

fn limit(mut config: Config, connection: &Connection) -> Config {
    if let Some(revision) = connection.protocol {
        config = config.versions(revision..=revision);
    }
    match connection.timeout {
        Some(limit) => config
            .connect_timeout(limit)
            .total_timeout(limit)
            .idle_timeout(None)
            .login_timeout(limit),
        None => config,
    }
}

/// Notes each event on stderr until the client closes.
fn narrate(watch: Watch) {
    let (working, done) = mpsc::channel();
    shutdown::await_notes(done);
    thread::spawn(move || {
        let _working = working;
        let events = watch.take_while(|event| *event != Event::State(State::Closed));
        events.filter_map(|event| render::event(&event)).for_each(|line| output::note(&line));
    });
}
