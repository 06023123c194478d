//! The loop: time and inputs go into the session, actions and events come out.

use std::error::Error;
use std::iter;
use std::process::{Command, ExitCode};
use std::time::Duration;

use mcp_sansio::model::{CallToolResult, FromResult};
use mcp_sansio::{Action, Config, Event, Input, Instant, Json, Request, Session};
use mio::{Events, Poll};

use crate::server::Server;

/// A child's exit wakes no poll while a grandchild holds its pipes, so look this often.
const EXIT_CHECK: Duration = Duration::from_millis(50);
/// More reads than empty a pipe, and few enough that endless output can't put a deadline off.
const MAX_INPUTS: usize = 64;

pub(crate) fn run() -> Result<ExitCode, Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [tool, arguments, program, args @ ..] = &words[..] else {
        return Err("usage: mio_loop TOOL JSON-ARGUMENTS COMMAND [ARG...]".into());
    };
    let arguments: Json = serde_json::from_str(arguments)
        .map_err(|cause| format!("the arguments are not JSON: {cause}"))?;

    let origin = std::time::Instant::now();
    let now = || Instant::ZERO + origin.elapsed();
    let (mut poll, mut readiness) = (Poll::new()?, Events::with_capacity(2));
    let mut server: Option<Server> = None;

    // The session launches the server and finds its revision, since the call needs both.
    let mut session = Session::new(Config::stdio());
    let call = session.request(now(), Request::call_tool(tool, arguments));
    let mut outcome = None;

    loop {
        // Input comes before the time, so that an answer which is at hand beats its deadline.
        let time = now();
        for input in iter::from_fn(|| server.as_mut()?.poll_input()).take(MAX_INPUTS) {
            session.handle_input(time, input);
        }
        session.handle_timeout(time);

        while let Some(event) = session.poll_event() {
            match event {
                Event::Completed(id, result) if id == call => {
                    outcome = Some(result);
                    session.close(now());
                }
                // The only other call is `close`, which ends once the server is gone.
                Event::Completed(..) => return show(&outcome.ok_or("closed too soon")??),
                Event::Diagnostic(diagnostic) => eprintln!("note: {diagnostic}"),
                _ => {}
            }
        }

        if let Some(action) = session.poll_action() {
            match (action, &mut server) {
                (Action::Open(channel), _) => {
                    let mut command = Command::new(program);
                    command.args(args);
                    let launch = Server::launch(channel, command, &poll);
                    let input = match &launch {
                        Ok(_) => Input::opened(channel),
                        Err(cause) => Input::not_sent(channel, format_args!("{program}: {cause}")),
                    };
                    server = launch.ok();
                    session.handle_input(now(), input);
                    // The child shares our stderr, so the session gets none to quote in errors.
                    session.handle_input(now(), Input::stderr_ended(channel));
                }
                (Action::Write(_, bytes), Some(server)) => server.write(bytes),
                (Action::CloseInput(_), Some(server)) => server.close_input(),
                (Action::Terminate(_), Some(server)) => server.group.terminate(),
                (Action::Release(channel), _) => drop(server.take_if(|it| it.channel == channel)),
                _ => {}
            }
        } else if let Some(input) = server.as_mut().and_then(Server::poll_input) {
            session.handle_input(now(), input);
        } else {
            let until_deadline = session.poll_timeout().map_or(EXIT_CHECK, |at| at - now());
            // However the wait ends, the next turn tries everything again.
            let _ = poll.poll(&mut readiness, Some(until_deadline.min(EXIT_CHECK)));
        }
    }
}

fn show(result: &Json) -> Result<ExitCode, Box<dyn Error>> {
    let result = CallToolResult::from_result(result, &mut |repair| eprintln!("note: {repair}"))?;
    println!("{}", result.text());
    Ok(if result.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
