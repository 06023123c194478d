//! Measures every contender on each row, in interleaved rounds, and compares ours with the best peer.

use std::collections::HashMap;

use bench_harness::canned::STREAM_BYTES;
use bench_harness::{Era, Job, Outcome, Reading, Role, Runtime, Work};

use crate::rows::{Measure, Row};
use crate::runs::{Contender, FLOOR, MCP, OURS, Runs};
use crate::table::{self, Costs, Line};

type Run = (Contender, Job);

/// Those who do one row's work in one era.
struct Field {
    ours: Run,
    peers: Vec<Run>,
    floor: Option<Run>,
}

/// One run's cost per operation, over all rounds.
#[derive(Clone, Copy)]
struct Cost {
    contender: Contender,
    median: f64,
    /// Half the interquartile range, as a share of the median.
    spread: f64,
}

pub(crate) fn lines(runner: &Runs, rows: &[Row], rounds: usize) -> Outcome<Vec<Line>> {
    // Each run, and in how many rounds it takes part.
    let mut runs: Vec<(Run, usize)> = Vec::new();
    for row in rows {
        // Counts and memory hardly vary.
        let is_timed = matches!(row.measure, Measure::Cpu | Measure::Throughput);
        for field in fields(row) {
            for run in field.peers.into_iter().chain([field.ours]).chain(field.floor) {
                if runs.iter().all(|(known, _)| *known != run) {
                    runner.command(run.0, &run.1, &[])?;
                    runs.push((run, if is_timed { rounds } else { 1 }));
                }
            }
        }
    }
    let mut readings: HashMap<Run, Vec<Reading>> = HashMap::new();
    for round in (1..=rounds).filter(|_| !runs.is_empty()) {
        eprintln!("round {round} of {rounds}");
        for &((contender, job), _) in runs.iter().filter(|(_, rounds)| round <= *rounds) {
            readings.entry((contender, job)).or_default().push(runner.read(contender, &job)?);
        }
    }
    Ok(rows.iter().filter_map(|row| line(row, &readings)).collect())
}

fn fields(row: &Row) -> Vec<Field> {
    row.jobs().into_iter().map(field).collect()
}

fn field(job: Job) -> Field {
    let peers = match (job.role, job.work, job.era) {
        (Role::Client, Work::Decode(_), _) => &["sse-stream"][..],
        (Role::Client, _, Era::Modern) => &["rmcp", "rust-mcp-sdk"],
        (Role::Server, Work::Session, _) => &["rmcp", MCP],
        (Role::Client | Role::Server, ..) => &["rmcp"],
        (Role::Python, ..) => &[MCP],
        (Role::Bridge, ..) => &["mcp-remote"],
    };
    // The peers have one way to run each, and one thread is cheapest unless the row says otherwise.
    let usual = Job { hosted: false, plain: false, ..job };
    let lone = Job { runtime: Runtime::CurrentThread, from_main: false, ..usual };
    let mut theirs = if job.runtime == Runtime::MultiThread { usual } else { lone };
    if (job.role, job.work) == (Role::Server, Work::Session) {
        // As many would take them minutes.
        theirs.count /= 10;
    }
    let has_floor = job.work != Work::Session;
    Field {
        ours: (OURS, job),
        peers: peers.iter().map(|&peer| (peer, theirs)).collect(),
        floor: has_floor.then_some((FLOOR, lone)),
    }
}

/// The row in the era where we do worse by its target.
fn line(row: &Row, readings: &HashMap<Run, Vec<Reading>>) -> Option<Line> {
    let cost = |run: Run| cost(row.measure, run, &readings[&run]);
    let lines = fields(row).into_iter().filter_map(|field| {
        let ours = cost(field.ours);
        let peer =
            field.peers.into_iter().map(cost).min_by(|a, b| a.median.total_cmp(&b.median))?;
        let floor = field.floor.map(|run| cost(run).median);
        let costs = Costs { ours: ours.median, peer: Some(peer.median), floor };
        let ratio = peer.median / ours.median;
        let format = |value| format(row.measure, value);
        let Job { work, era, .. } = field.ours.1;
        let line = Line {
            name: row.name.clone(),
            revision: if matches!(work, Work::Decode(_)) { "" } else { &era.version()[..4] },
            peer: format!("{}, {}", describe(row.measure, peer), peer.contender),
            floor: floor.map(format).unwrap_or_default(),
            ours: describe(row.measure, ours),
            ratio: Some(ratio),
            verdict: row.target.map(|target| target.judge(costs, format)),
        };
        Some((row.target.map_or(ratio, |target| target.margin(costs)), line))
    });
    lines.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line)| line)
}

fn cost(measure: Measure, (contender, job): Run, readings: &[Reading]) -> Cost {
    let each = |total: f64| total / job.count as f64;
    let value = |reading: &Reading| match measure {
        Measure::Cpu | Measure::Throughput => each(reading.cpu_seconds),
        Measure::Allocations => each(reading.allocations as f64),
        Measure::Resident => each(reading.resident_peak as f64),
        Measure::Memory => reading.resident_total as f64,
        Measure::Threads => reading.threads as f64,
    };
    let mut values: Vec<_> = readings.iter().map(value).collect();
    values.sort_by(f64::total_cmp);
    let quartile = |which: usize| values[values.len() * which / 4];
    Cost { contender, median: quartile(2), spread: (quartile(3) - quartile(1)) / 2.0 / quartile(2) }
}

fn describe(measure: Measure, cost: Cost) -> String {
    let median = format(measure, cost.median);
    match measure {
        Measure::Cpu | Measure::Throughput => format!("{median} ±{:.0}%", cost.spread * 100.0),
        Measure::Allocations | Measure::Resident | Measure::Memory | Measure::Threads => median,
    }
}

fn format(measure: Measure, value: f64) -> String {
    match measure {
        Measure::Cpu => table::seconds(value),
        Measure::Throughput => format!("{:.0} MB/s", STREAM_BYTES as f64 / value / 1e6),
        Measure::Allocations => format!("{value:.1}"),
        Measure::Resident | Measure::Memory => table::bytes(value),
        Measure::Threads => value.to_string(),
    }
}
