//! A server that does as little as it can: it pastes each request's id into a prebuilt reply.

mod http;
mod replies;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;

use bench_harness::{Job, Outcome, Transport};

use crate::replies::Replies;

fn main() -> Outcome {
    let job = Job::from_args()?;
    let replies = Replies::new(&job);
    match job.transport {
        Transport::Stdio => serve_stdio(&replies),
        Transport::Json | Transport::Sse => http::serve(job, replies),
    }
}

/// Answers all the requests that one read brought with one write.
fn serve_stdio(replies: &Replies) -> Outcome {
    let mut input = BufReader::with_capacity(64 << 10, io::stdin());
    // `Stdout` would search every reply for line breaks.
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let (mut line, mut batch) = (Vec::new(), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        if let Some(reply) = replies.to(&line)? {
            reply.append_to(&mut batch);
            batch.push(b'\n');
        }
        line.clear();
        if !input.buffer().contains(&b'\n') {
            output.write_all(&batch)?;
            batch.clear();
        }
    }
    Ok(())
}
