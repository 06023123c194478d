//! The table, in Markdown that also reads well in a terminal.

pub(crate) const KIB: f64 = 1024.0;
pub(crate) const MIB: f64 = KIB * KIB;

/// One row, ready to print.
#[derive(Default)]
pub(crate) struct Line {
    pub(crate) name: String,
    pub(crate) revision: &'static str,
    pub(crate) peer: String,
    pub(crate) floor: String,
    pub(crate) ours: String,
    /// The peer's cost over ours.
    pub(crate) ratio: Option<f64>,
    pub(crate) verdict: Option<Verdict>,
}

pub(crate) struct Verdict {
    target: String,
    pub(crate) met: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// The best peer costs at least this many times what we do.
    Ratio(f64),
    /// We cost no more than this.
    AtMost(f64),
}

impl Target {
    /// How far within the target a cost is. Below 1 is a miss.
    pub(crate) fn margin(self, ours: f64, ratio: f64) -> f64 {
        match self {
            Self::Ratio(least) => ratio / least,
            Self::AtMost(most) => most / ours,
        }
    }

    pub(crate) fn judge(self, ours: f64, ratio: f64, format: impl Fn(f64) -> String) -> Verdict {
        let target = match self {
            Self::Ratio(least) => format!("≥ {least}×"),
            Self::AtMost(most) => format!("≤ {}", format(most)),
        };
        Verdict { target, met: self.margin(ours, ratio) >= 1.0 }
    }
}

pub(crate) fn seconds(value: f64) -> String {
    if value < 1e-3 { format!("{:.1} µs", value * 1e6) } else { format!("{:.1} ms", value * 1e3) }
}

pub(crate) fn bytes(value: f64) -> String {
    if value < MIB { format!("{:.1} KiB", value / KIB) } else { format!("{:.1} MiB", value / MIB) }
}

pub(crate) fn print(lines: &[Line]) {
    let head = ["Workload", "Era", "Best peer", "Floor", "mcp-sansio", "Ratio", "Target", "Met"];
    let mut rows = vec![head.map(String::from)];
    rows.extend(lines.iter().map(cells));
    print_cells(rows);
}

/// The first row is the head.
pub(crate) fn print_cells<const N: usize>(mut rows: Vec<[String; N]>) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    rows.insert(1, widths.map(|width| "-".repeat(width)));
    for row in rows {
        let padded = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        println!("| {} |", padded.collect::<Vec<_>>().join(" | "));
    }
}

fn cells(line: &Line) -> [String; 8] {
    let (target, met) = match &line.verdict {
        Some(Verdict { target, met }) => (target.as_str(), if *met { "yes" } else { "NO" }),
        None => ("", ""),
    };
    let ratio = line.ratio.map(|ratio| format!("{ratio:.2}×")).unwrap_or_default();
    [&line.name, line.revision, &line.peer, &line.floor, &line.ours, &ratio, target, met]
        .map(String::from)
}
