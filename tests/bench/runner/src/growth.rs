//! What ten times the load costs, in counts that don't depend on the machine.

use bench_harness::{Job, Outcome, Role, Transport, Work};

use crate::instructions;
use crate::rows::{LARGE, SESSIONS, SMALL};
use crate::runs::{OURS, Runs, side_by_side};
use crate::table::{Costs, Line, Target};

type Cost = fn(&Runs, Job) -> Outcome<f64>;

pub(crate) struct Row {
    name: String,
    cost: Cost,
    /// At the load's two sizes.
    jobs: [Job; 2],
    /// A client's peak depends on how soon its answers come, which even a build beside it changes.
    pub(crate) needs_quiet: bool,
}

pub(crate) fn rows(runs: &Runs, wanted: &dyn Fn(&str) -> bool) -> Outcome<Vec<Row>> {
    let mut rows = Vec::new();
    for (load, jobs) in loads() {
        for (what, cost) in [("instructions", instructions::of_work as Cost), ("heap", heap)] {
            let name = format!("growth in {what}, {load}");
            if wanted(&name) {
                runs.command(OURS, &jobs[0], &[])?;
                let needs_quiet = what == "heap" && jobs[0].role == Role::Client;
                rows.push(Row { name, cost, jobs, needs_quiet });
            }
        }
    }
    Ok(rows)
}

pub(crate) fn lines(runs: &Runs, rows: &[Row]) -> Outcome<Vec<Line>> {
    let of = |role| -> Outcome<Vec<_>> {
        rows.iter().filter(|row| row.jobs[0].role == role).map(|row| line(runs, row)).collect()
    };
    // Only a client's counts depend on timing, so the other two can run at once.
    let mut lines = of(Role::Client)?;
    lines.extend(side_by_side(|| of(Role::Server), || of(Role::Bridge))?);
    Ok(lines)
}

fn line(runs: &Runs, &Row { ref name, cost, jobs: [small, large], .. }: &Row) -> Outcome<Line> {
    eprintln!("{name}");
    let growth = cost(runs, large)? / cost(runs, small)?;
    let times = |factor| format!("{factor:.1} times");
    let verdict = Some(Target::AtMost(12.0).judge(Costs::alone(growth), times));
    let (revision, ours) = (&large.era.version()[..4], times(growth));
    Ok(Line { name: name.clone(), revision, ours, verdict, ..Line::default() })
}

/// Each load's name, and the jobs at its two sizes.
fn loads() -> Vec<(String, [Job; 2])> {
    let sizes = |job| [1 << 20, 10 << 20].map(|bytes| Job { work: Work::Call(bytes), ..job });
    let burst = |least: usize, job| {
        [least, 10 * least].map(|count| Job { count, in_flight: count, warm_up: 0, ..job })
    };
    let sessions = |job| [100, 1000].map(|count| Job { count, ..job });
    let http = |job| Job { transport: Transport::Json, ..job };
    let mut loads = vec![
        ("client, 1 to 10 MiB, stdio".into(), sizes(LARGE)),
        ("client, 1 to 10 MiB, SSE".into(), sizes(Job { transport: Transport::Sse, ..LARGE })),
        ("client, 1,000 to 10,000 calls, stdio".into(), burst(1000, SMALL)),
        ("client, 100 to 1,000 calls, HTTP".into(), burst(100, http(SMALL))),
        // So many answers are at hand at once that a runtime's budget for one poll runs out.
        ("client, 1,200 to 12,000 calls, HTTP".into(), burst(1200, http(SMALL))),
        ("client, 100 to 1,000 sessions".into(), sessions(SESSIONS)),
    ];
    for (name, role) in [("server", Role::Server), ("bridge", Role::Bridge)] {
        let (large, doing) = (Job { role, ..LARGE }, |work| Job { role, work, ..SMALL });
        let served = [
            ("1 to 10 MiB, stdio", sizes(large)),
            ("1 to 10 MiB, HTTP", sizes(http(large))),
            ("100 to 1,000 calls, stdio", burst(100, doing(Work::Gather))),
            ("100 to 1,000 calls, HTTP", burst(100, http(doing(Work::Gather)))),
            ("100 to 1,000 listeners", burst(100, http(doing(Work::Listen)))),
            ("100 to 1,000 sessions", sessions(Job { role, ..SESSIONS })),
        ];
        loads.extend(served.map(|(load, jobs)| (format!("{name}, {load}"), jobs)));
    }
    loads
}

/// A client counts its own peak. Any other process is watched from outside, where the peak of its start-up
/// would hide a small load's. So all its traffic counts, less that of a run with no work.
fn heap(runs: &Runs, job: Job) -> Outcome<f64> {
    if job.role == Role::Client {
        return Ok(runs.read(OURS, &Job { count_heap: true, ..job })?.heap_peak as f64);
    }
    let idle = instructions::idle(job);
    Ok(runs.heap(&job)? - runs.once("heap", idle, || runs.heap(&idle))?)
}
