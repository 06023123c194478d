//! The loop: time and inputs go into the endpoint, events and actions come out.

use std::error::Error;
use std::process::ExitCode;
use std::time::SystemTime;

use mcp_sansio::Instant;
use mcp_sansio::model::Implementation;
use mcp_sansio::server::{Endpoint, EndpointAction, EndpointConfig};
use mio::{Events, Poll};

use crate::stdio::Stdio;
use crate::tools::Tools;

pub(crate) fn run() -> Result<ExitCode, Box<dyn Error>> {
    // The core has no entropy and no clock, so it is given both.
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|cause| format!("there are no random bytes: {cause}"))?;
    let (origin, unix_time) = (std::time::Instant::now(), SystemTime::UNIX_EPOCH.elapsed()?);
    let now = || Instant::ZERO + origin.elapsed();

    let config = EndpointConfig::new(Implementation::new("mio-server", "1.0"));
    let mut endpoint = Endpoint::new(config, seed, unix_time);
    let mut tools = Tools::new(&mut endpoint, now(), |line| eprintln!("{line}"))?;

    let (mut poll, mut readiness) = (Poll::new()?, Events::with_capacity(2));
    let channel = endpoint.open_pipe(now());
    let mut stdio = Stdio::new(channel, &poll)
        .map_err(|cause| format!("stdin and stdout must be pipes or sockets: {cause}"))?;

    loop {
        tools.handle_timeout(&mut endpoint, now());
        endpoint.handle_timeout(now());
        while let Some(event) = endpoint.poll_event() {
            tools.handle_event(&mut endpoint, now(), event);
        }
        while let Some(action) = endpoint.poll_action() {
            match action {
                EndpointAction::Write(_, bytes) => stdio.write(bytes),
                // The client's input has ended, and it has had every answer.
                EndpointAction::End(..) => return Ok(ExitCode::SUCCESS),
                EndpointAction::Abort(_) => return Err("the client stopped reading".into()),
                _ => {}
            }
        }

        // One read in each turn, so that a flood puts off no deadline and no write.
        if let Some(input) = stdio.poll_input(endpoint.wants_input(channel)) {
            endpoint.handle_input(now(), input);
        } else {
            let deadline = endpoint.poll_timeout().into_iter().chain(tools.poll_timeout()).min();
            // However the wait ends, the next turn tries everything again.
            let _ = poll.poll(&mut readiness, deadline.map(|at| at - now()));
        }
    }
}
