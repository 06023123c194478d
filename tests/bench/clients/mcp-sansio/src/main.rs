//! The workloads through mcp-sansio, with every limit and deadline at its default.

mod asynchronous;
mod blocking;
mod sse;

use bench_harness::{Era, Job, Outcome, Runtime, Work, measure, on_tokio};
use mcp_sansio::{Config, Version};
use mcp_sansio_tokio::Server;

use crate::asynchronous::{EXECUTOR, On, Smol, Tokio};

fn main() -> Outcome {
    let job = Job::from_args()?;
    match (job.work, job.runtime) {
        (Work::Decode(data_bytes), _) => sse::measure(&job, data_bytes),
        (_, Runtime::Blocking | Runtime::Threads) => blocking::measure(&job),
        (_, Runtime::Smol) => smol::block_on(EXECUTOR.run(measure::<On<Smol>>(&job))),
        _ => on_tokio(&job, measure::<On<Tokio>>(&job)),
    }
}

fn reach(server: &bench_harness::Server) -> Server {
    match server {
        bench_harness::Server::Command { program, argument } => {
            Server::command(program).arg(argument)
        }
        bench_harness::Server::Http { address, .. } => {
            Server::url(bench_harness::Server::url(address))
        }
    }
}

fn pin_era(config: Config, era: Era) -> Config {
    config.versions(match era {
        Era::Legacy => Version::V2025_11_25..=Version::V2025_11_25,
        Era::Modern => Version::V2026_07_28..=Version::V2026_07_28,
    })
}
