//! The blocking adapter, on one thread or on many.

use std::sync::Barrier;
use std::thread;

use bench_harness::{Job, Meter, Outcome, Runtime, Server, canned};
use mcp_sansio::Request;
use mcp_sansio_blocking::Client;

use crate::{pin_era, reach};

pub(crate) fn measure(job: &Job) -> Outcome {
    let server = Server::for_job(job)?;
    let builder = mcp_sansio_blocking::builder(reach(&server));
    let client = builder.configure(|config| pin_era(config, job.era)).build()?;
    client.connect()?;
    match (job.runtime, job.in_flight) {
        (Runtime::Threads, _) => on_threads(job, &client),
        (_, 1) => Meter::around(job, |count| in_turn(job, &client, count)),
        _ => in_batches(job, &client),
    }
}

fn in_turn(job: &Job, client: &Client, count: usize) -> Outcome {
    (0..count).try_for_each(|_| {
        let result = client.call_tool(canned::TOOL, canned::ARGUMENTS)?;
        canned::check_text(Some(&result.text()), job.text_bytes())
    })
}

/// One thread starts all the calls in flight, then waits for each.
fn in_batches(job: &Job, client: &Client) -> Outcome {
    let start = |_| client.start(Request::call_tool(canned::TOOL, canned::ARGUMENTS));
    let mut calls = Vec::new();
    Meter::around(job, |count| {
        for _ in 0..count / job.in_flight {
            calls.extend((0..job.in_flight).map(start));
            for call in calls.drain(..) {
                canned::check_text(Some(&call.wait()?.text()), job.text_bytes())?;
            }
        }
        Ok(())
    })
}

/// The threads share the client. All have started and warmed up before the meter starts, and none
/// ends before it stops.
fn on_threads(job: &Job, client: &Client) -> Outcome {
    let [warm, metered, done, reported] = [(); 4].map(|()| Barrier::new(job.in_flight + 1));
    let caller = || {
        let warm_up = in_turn(job, client, job.warm_up / job.in_flight);
        warm.wait();
        metered.wait();
        let outcome = warm_up.and_then(|()| in_turn(job, client, job.count / job.in_flight));
        done.wait();
        reported.wait();
        outcome
    };
    thread::scope(|scope| {
        let callers: Vec<_> = (0..job.in_flight).map(|_| scope.spawn(caller)).collect();
        warm.wait();
        let meter = Meter::start(job);
        metered.wait();
        done.wait();
        let report = meter.and_then(Meter::report);
        reported.wait();
        for caller in callers {
            caller.join().map_err(|_| "a caller panicked")??;
        }
        report
    })
}
