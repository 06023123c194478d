//! What a stretch of work costs this process.

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

use crate::{Job, Outcome, heap};

/// The cost of a job's measured operations, all together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Reading {
    /// User and kernel time of all the process's threads. The server's is not in it.
    pub cpu_seconds: f64,
    /// Allocations and reallocations, if the job counts the heap.
    pub allocations: usize,
    /// The heap's peak above its level at the start, in bytes, if the job counts the heap.
    pub heap_peak: usize,
    /// The resident set's peak above its level at the start, in bytes.
    pub resident_peak: usize,
    /// How many threads the process has at the end.
    pub threads: usize,
}

/// A measurement under way.
#[derive(Debug)]
pub struct Meter {
    resident: usize,
    cpu: ProcessTime,
}

impl Meter {
    /// Measures the job on a client that blocks. `work` does as many operations as it is told.
    pub fn around(job: &Job, mut work: impl FnMut(usize) -> Outcome) -> Outcome {
        work(job.warm_up)?;
        let meter = Self::start(job)?;
        work(job.count)?;
        meter.report()
    }

    /// Starts to measure.
    pub fn start(job: &Job) -> Outcome<Self> {
        let resident = status_bytes("VmRSS:")?;
        if job.count_heap {
            heap::start_counting();
        }
        Ok(Self { resident, cpu: ProcessTime::try_now()? })
    }

    /// Stops, and prints the [`Reading`].
    pub fn report(self) -> Outcome {
        let reading = Reading {
            cpu_seconds: self.cpu.try_elapsed()?.as_secs_f64(),
            allocations: heap::allocations(),
            heap_peak: heap::peak(),
            resident_peak: status_bytes("VmHWM:")?.saturating_sub(self.resident),
            threads: status("Threads:")?,
        };
        println!("{}", serde_json::to_string(&reading)?);
        Ok(())
    }
}

fn status_bytes(field: &str) -> Outcome<usize> {
    Ok(status(field)? << 10)
}

fn status(field: &str) -> Outcome<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    let value = line.ok_or_else(|| format!("the kernel does not report {field}"))?;
    Ok(value.trim_end_matches("kB").trim().parse()?)
}
