//! What each timed row costs mcp-sansio in instructions, which a busy machine hardly changes.

use bench_harness::{Job, Outcome, Role, Work};

use crate::rows::{Measure, Row};
use crate::runs::Runs;
use crate::table;

/// How threads interleave decides how often one has to wake another, so the cheapest run counts.
const THREADED_RUNS: usize = 3;

pub(crate) fn print(runs: &Runs, rows: &[Row]) -> Outcome {
    let mut lines = vec![["Workload", "Era", "Instructions"].map(String::from)];
    for row in rows.iter().filter(|row| matches!(row.measure, Measure::Cpu | Measure::Throughput)) {
        for job in row.jobs() {
            let era =
                if matches!(job.work, Work::Decode(_)) { "" } else { &job.era.version()[..4] };
            let each = of_work(runs, job)? / job.count as f64;
            lines.push([row.name.clone(), era.into(), format!("{each:.0}")]);
        }
    }
    table::print_cells(lines);
    Ok(())
}

/// The job's instructions, less those of starting, connecting and warming up.
pub(crate) fn of_work(runs: &Runs, job: Job) -> Outcome<f64> {
    let is_threaded =
        job.role == Role::Client && !job.hosted && !matches!(job.work, Work::Decode(_));
    let least = |job: Job| {
        let tries = if is_threaded { THREADED_RUNS } else { 1 };
        (0..tries).try_fold(f64::MAX, |least, _| runs.instructions(&job).map(|it| least.min(it)))
    };
    if job.work == Work::Start {
        return least(job);
    }
    Ok(least(job)? - runs.once("instructions", idle(job), || least(idle(job)))?)
}

/// The job without its measured operations.
pub(crate) fn idle(job: Job) -> Job {
    Job { count: 0, in_flight: if job.warm_up == 0 { 1 } else { job.in_flight }, ..job }
}
