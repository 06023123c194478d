//! How a client reaches the canned server.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::{Job, Outcome, Transport};

/// A job's server.
#[derive(Debug)]
pub enum Server {
    /// For the client to launch.
    Command {
        /// The executable.
        program: String,
        /// Its one argument.
        argument: String,
    },
    /// Listening on loopback, until this is dropped.
    Http {
        /// Its host and port.
        address: String,
        /// It exits when its input closes, so it can't outlive the client.
        process: Child,
    },
}

impl Server {
    /// Starts the server, unless that is the client's part.
    pub fn for_job(job: &Job) -> Outcome<Self> {
        let program = std::env::current_exe()?.with_file_name("bench-server");
        let (program, argument) = (program.display().to_string(), job.to_string());
        if job.transport == Transport::Stdio {
            return Ok(Self::Command { program, argument });
        }
        let mut command = Command::new(program);
        let mut process =
            command.arg(argument).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().ok_or("the server has no output")?);
        let address = output.lines().next().ok_or("the server did not start")??;
        Ok(Self::Http { address, process })
    }

    /// The endpoint of a server at `address`.
    pub fn url(address: &str) -> String {
        format!("http://{address}/mcp")
    }
}
