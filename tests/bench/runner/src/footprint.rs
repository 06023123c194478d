//! What the smallest stdio client on tokio weighs.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use bench_harness::Outcome;

use crate::programs::{Programs, output};
use crate::table::{Costs, Line, Target};

const CRATES: &str = "stdio client on tokio, crates";
const SIZE: &str = "stdio client on tokio, stripped";
const OURS: &str = "footprint-mcp-sansio";
const PEER: &str = "footprint-rmcp";

pub(crate) fn lines(wanted: &dyn Fn(&str) -> bool) -> Outcome<Vec<Line>> {
    let mut lines = Vec::new();
    if wanted(CRATES) {
        lines.push(line(CRATES, crates(OURS)?, crates(PEER)?, 35.0, |count| count.to_string()));
    }
    if wanted(SIZE) {
        // With builds of its own, for which no run waits.
        let programs = Programs::default();
        let (ours, peer) = (programs.build(OURS)?, programs.build(PEER)?);
        programs.wait()?;
        let size = |file| Outcome::Ok(fs::metadata(file)?.len() as f64);
        let megabytes = |size| format!("{:.2} MB", size / 1e6);
        lines.push(line(SIZE, size(ours)?, size(peer)?, 1.7e6, megabytes));
    }
    Ok(lines)
}

fn line(name: &str, ours: f64, peer: f64, most: f64, format: fn(f64) -> String) -> Line {
    Line {
        name: name.into(),
        peer: format!("{}, rmcp", format(peer)),
        ours: format(ours),
        ratio: Some(peer / ours),
        verdict: Some(Target::AtMost(most).judge(Costs::alone(ours), format)),
        ..Line::default()
    }
}

/// The crates that the package depends on, macros included.
fn crates(package: &str) -> Outcome<f64> {
    let arguments = ["tree", "--edges", "normal", "--prefix", "none", "--package", package];
    let tree = String::from_utf8(output(Command::new("cargo").args(arguments))?.stdout)?;
    let crates: HashSet<_> = tree.lines().skip(1).map(|line| line.split(" (").next()).collect();
    Ok(crates.len() as f64)
}
