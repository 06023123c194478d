//! `shell`: many commands over one connection, as they are typed or from a script.

mod completion;
mod line;
mod session;
mod words;

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::ops::ControlFlow;
use std::path::Path;

use crate::cli::{Connection, Style};
use crate::failure::{Exit, Failure, Outcome};
use crate::link::Link;
use crate::text::Lines;
use crate::{answers, editor, escape, output, shutdown};
use session::Session;
use words::Words;

/// A command that spans lines is held to the limit of one.
const MAX_COMMAND_MIB: usize = 1;

pub(crate) fn run(
    script: Option<&Path>,
    keep_going: bool,
    connection: &Connection,
    style: Style,
) -> Outcome {
    let link = Link::new(connection, Style { is_shell: true, ..style })?;
    let session = Session::new(link);
    match script.filter(|path| !answers::is_stdin(path)) {
        Some(path) => {
            let name = path.display().to_string();
            let file =
                File::open(path).map_err(|cause| Failure::usage(format!("{name}: {cause}")))?;
            follow(BufReader::new(file), &name, keep_going, session)
        }
        None if io::stdin().is_terminal() => converse(session),
        None if connection.answers.as_deref().is_some_and(answers::is_stdin) => {
            Err(Failure::usage("stdin can't hold both the commands and the answers")
                .hint("put one or the other in a file"))
        }
        None => follow(io::stdin().lock(), "stdin", keep_going, session),
    }
}

/// No failure of a command ends it.
fn converse(mut session: Session<'_>) -> Outcome {
    let unreadable = |cause| Failure::usage(format!("can't read the terminal: {cause}"));
    let complete = |line: &str| completion::complete(line, output::session().as_ref());
    let editor = editor::start(Box::new(complete)).map_err(unreadable)?;
    session.connect()?;
    let info = session.link.for_calls()?.info()?;
    let server =
        info.server_info.map_or("the server".into(), |it| format!("{} {}", it.name, it.version));
    let (server, revision) = (escape::line(&server), info.protocol_version);
    output::note(&format!(
        "Connected to {server}, revision {revision}. Type `help`, or press Tab."
    ));

    while let Some(text) = editor.command("mcp> ").map_err(unreadable)? {
        // Several commands can be pasted at once.
        let mut words = Words::default();
        for command in text.chars().chain(['\n']).filter_map(|c| words.push(c)) {
            shutdown::allow_interruption();
            match session.run(&command) {
                Ok(ControlFlow::Continue(())) if shutdown::is_interrupted() => break,
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => return Ok(()),
                Err((failure, _)) if failure.exit == Exit::Success => return Err(failure),
                Err((failure, json)) => {
                    failure.report(json);
                    break;
                }
            }
        }
        if let Some(flaw) = words.unfinished() {
            output::note(&format!("error: the command is not whole: {flaw}"));
        }
    }
    Ok(())
}

/// Runs each command as soon as it has come. The first that fails gives the exit code.
fn follow(script: impl BufRead, name: &str, keep_going: bool, mut session: Session<'_>) -> Outcome {
    let (mut words, mut start, mut size, mut failed) = (Words::default(), 0, 0, Vec::new());
    let flawed = |number, flaw| Failure::usage(format!("{name}, line {number}: {flaw}"));
    for (number, line) in (1_usize..).zip(Lines::new(script)) {
        let line = line.map_err(|cause| flawed(number, cause.to_string()))?;
        if words.unfinished().is_none() {
            (start, size) = (number, 0);
        }
        size += line.len() + 1;
        if size > (MAX_COMMAND_MIB << 20) + 1 {
            return Err(flawed(
                start,
                format!("the command is longer than the limit of {MAX_COMMAND_MIB} MiB"),
            ));
        }
        let Some(command) = line.chars().chain(['\n']).filter_map(|c| words.push(c)).last() else {
            continue;
        };
        match session.run(&command) {
            Ok(ControlFlow::Continue(())) => {}
            Ok(ControlFlow::Break(())) => break,
            Err((failure, _)) if failure.exit == Exit::Success => break,
            Err((mut failure, json)) => {
                failure.message = format!("{name}, line {start}: {}", failure.message);
                failure.report(json);
                failed.push(failure.exit);
                if !keep_going {
                    break;
                }
            }
        }
    }
    if let Some(flaw) = words.unfinished() {
        output::begin_command();
        return Err(flawed(start, flaw.into()));
    }
    failed.first().map_or(Ok(()), |&exit| Err(Failure::reported(exit)))
}
