//! Blocking pipes: one write for all the calls in flight, then a read of all their replies.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use bench_harness::{Job, Meter, Outcome};

use crate::messages::{check_reply, write_request};

pub(crate) fn measure(job: &Job, program: &str, argument: &str) -> Outcome {
    let mut command = Command::new(program);
    let server = command.arg(argument).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = server.stdin.zip(server.stdout).ok_or("the server has no pipes")?;
    let mut output = BufReader::with_capacity(64 << 10, output);
    let mut buffer = Vec::new();
    Meter::around(job, |count| {
        for first in (0..count).step_by(job.in_flight) {
            let ids = first..first + job.in_flight;
            for id in ids.clone() {
                write_request(job, id, &mut buffer)?;
                buffer.push(b'\n');
            }
            input.write_all(&buffer)?;
            buffer.clear();
            for id in ids {
                output.read_until(b'\n', &mut buffer)?;
                check_reply(job, id, &buffer)?;
                buffer.clear();
            }
        }
        Ok(())
    })
}
