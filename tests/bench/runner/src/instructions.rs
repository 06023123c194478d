//! What each timed row costs mcp-sansio in instructions, which a busy machine hardly changes.

use bench_harness::{Job, Outcome, Work};

use crate::programs::{OURS, Programs};
use crate::rows::{Measure, Row};
use crate::table;

/// How threads interleave decides how often one has to wake another, so the cheapest run counts.
const THREADED_RUNS: usize = 3;

pub(crate) fn print(programs: &mut Programs, rows: &[Row]) -> Outcome {
    let mut lines = vec![["Workload", "Era", "Instructions"].map(String::from)];
    for row in rows.iter().filter(|row| matches!(row.measure, Measure::Cpu | Measure::Throughput)) {
        for job in row.jobs() {
            let era =
                if matches!(job.work, Work::Decode(_)) { "" } else { &job.era.version()[..4] };
            let each = of_work(programs, job)? / job.count as f64;
            lines.push([row.name.into(), era.into(), format!("{each:.0}")]);
        }
    }
    table::print_cells(lines);
    Ok(())
}

/// The job's instructions, less those of starting, connecting and warming up.
pub(crate) fn of_work(programs: &mut Programs, job: Job) -> Outcome<f64> {
    let mut least = |job: Job| {
        let runs =
            if job.hosted || matches!(job.work, Work::Decode(_)) { 1 } else { THREADED_RUNS };
        (0..runs).try_fold(f64::MAX, |least, _| {
            programs.instructions(OURS, &job).map(|it| least.min(it))
        })
    };
    let in_flight = if job.warm_up == 0 { 1 } else { job.in_flight };
    Ok(least(job)? - least(Job { count: 0, in_flight, ..job })?)
}
