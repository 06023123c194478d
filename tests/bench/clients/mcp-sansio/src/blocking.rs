//! The blocking adapter. One thread starts all the calls in flight, then waits for each.

use bench_harness::{Job, Meter, Outcome, Server, canned};
use mcp_sansio::Request;

use crate::{pin_era, reach};

pub(crate) fn measure(job: &Job) -> Outcome {
    let server = Server::for_job(job)?;
    let builder = mcp_sansio_blocking::builder(reach(&server));
    let client = builder.configure(|config| pin_era(config, job.era)).build()?;
    client.connect()?;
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
