//! The floor: bare loops that serialize, write, read and parse once, with no table of calls, no
//! deadline and no recovery. They are written for the canned server, and would fail on any other.

mod http;
mod messages;
mod sse;
mod stdio;

use bench_harness::{Job, Outcome, Server, Work, on_tokio};

fn main() -> Outcome {
    let job = Job::from_args()?;
    if let Work::Decode(data_bytes) = job.work {
        return sse::measure(&job, data_bytes);
    }
    match &Server::for_job(&job)? {
        Server::Command { program, argument } => stdio::measure(&job, program, argument),
        Server::Http { address, .. } => on_tokio(&job, http::measure(job, address)),
    }
}
