//! Runs the contenders in turn, prints one table, and judges the targets.

mod compare;
mod footprint;
mod growth;
mod instructions;
mod programs;
mod rows;
mod runs;
mod table;

use std::process::ExitCode;

use bench_harness::Outcome;

use crate::runs::{Runs, side_by_side};

const USAGE: &str = "\
usage: tests/bench/run [--check | --instructions] [--rounds N] [--verbose] [FILTER...]

  --check         exit with a failure if a target is missed
  --instructions  count mcp-sansio's instructions for each timed row, and run no peer
  --rounds N      take the median of N rounds (default 5)
  --verbose       show each timed run as a command to profile, with what it measured
  FILTER          measure only the rows whose name contains one of these";

fn main() -> Outcome<ExitCode> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains("--help") {
        println!("{USAGE}");
        return Ok(ExitCode::SUCCESS);
    }
    let check = arguments.contains("--check");
    let counts_instructions = arguments.contains("--instructions");
    let rounds = arguments.opt_value_from_str("--rounds")?.map_or(5, std::num::NonZero::get);
    let runs = Runs::new(arguments.contains("--verbose"));
    let filters: Vec<_> = arguments.finish().iter().map(|f| f.display().to_string()).collect();
    let wanted = |name: &str| filters.is_empty() || filters.iter().any(|f| name.contains(f));

    let rows: Vec<_> = rows::all().into_iter().filter(|row| wanted(&row.name)).collect();
    if counts_instructions && !rows.is_empty() {
        return instructions::print(&runs, &rows).map(|()| ExitCode::SUCCESS);
    }
    let mut lines = compare::lines(&runs, &rows, rounds)?;
    let (quiet, rest): (Vec<_>, Vec<_>) =
        growth::rows(&runs, &wanted)?.into_iter().partition(|row| row.needs_quiet);
    lines.extend(growth::lines(&runs, &quiet)?);
    lines.extend(side_by_side(|| growth::lines(&runs, &rest), || footprint::lines(&wanted))?);
    if lines.is_empty() {
        eprintln!("no row's name contains any of {filters:?}\n\n{USAGE}");
        return Ok(ExitCode::FAILURE);
    }
    table::print(&lines);

    let targets: Vec<_> = lines.iter().filter_map(|line| line.verdict.as_ref()).collect();
    let met = targets.iter().filter(|verdict| verdict.met).count();
    println!("\n{met} of {} targets met", targets.len());
    Ok(if check && met < targets.len() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
