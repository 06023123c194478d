//! What ten times the load costs, in counts that don't depend on the machine.

use bench_harness::{Job, Outcome, Transport, Work};

use crate::instructions;
use crate::programs::{OURS, Programs};
use crate::rows::{LARGE, SESSIONS, SMALL};
use crate::table::{Costs, Line, Target};

type Measure = fn(&mut Programs, Job) -> Outcome<f64>;

pub(crate) fn lines(programs: &mut Programs, wanted: &dyn Fn(&str) -> bool) -> Outcome<Vec<Line>> {
    let result = |transport, bytes| Job { transport, work: Work::Call(bytes), ..LARGE };
    let burst = |transport, count| Job { transport, count, in_flight: count, warm_up: 0, ..SMALL };
    let loads = [
        ("1 to 10 MiB, stdio", [1 << 20, 10 << 20].map(|bytes| result(Transport::Stdio, bytes))),
        ("1 to 10 MiB, SSE", [1 << 20, 10 << 20].map(|bytes| result(Transport::Sse, bytes))),
        ("1,000 to 10,000 calls, stdio", [1000, 10_000].map(|n| burst(Transport::Stdio, n))),
        ("100 to 1,000 calls, HTTP", [100, 1000].map(|n| burst(Transport::Json, n))),
        // So many answers are at hand at once that a runtime's budget for one poll runs out.
        ("1,200 to 12,000 calls, HTTP", [1200, 12_000].map(|n| burst(Transport::Json, n))),
        ("100 to 1,000 sessions", [100, 1000].map(|count| Job { count, ..SESSIONS })),
    ];
    let mut lines = Vec::new();
    for (load, [small, large]) in loads {
        for (what, measure) in [("instructions", instructions::of_work as Measure), ("heap", heap)]
        {
            let name = format!("growth in {what}, {load}");
            if wanted(&name) {
                let growth = measure(programs, large)? / measure(programs, small)?;
                let times = |factor| format!("{factor:.1} times");
                let verdict = Some(Target::AtMost(12.0).judge(Costs::alone(growth), times));
                let revision = &large.era.version()[..4];
                lines.push(Line {
                    name,
                    revision,
                    ours: times(growth),
                    verdict,
                    ..Line::default()
                });
            }
        }
    }
    Ok(lines)
}

fn heap(programs: &mut Programs, job: Job) -> Outcome<f64> {
    Ok(programs.run(OURS, &Job { count_heap: true, ..job })?.heap_peak as f64)
}
