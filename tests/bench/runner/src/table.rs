//! The table, in Markdown that also reads well in a terminal.

pub(crate) const KIB: f64 = 1024.0;
pub(crate) const MIB: f64 = KIB * KIB;

const NEAR_FLOOR: f64 = 1.25;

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
    /// That, or we cost at most [`NEAR_FLOOR`] times the floor. Where the kernel's share is large,
    /// even the floor misses the ratio.
    RatioOrFloor(f64),
    /// We cost no more than this.
    AtMost(f64),
}

/// Our cost, and those that it is held against.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    pub(crate) ours: f64,
    pub(crate) peer: Option<f64>,
    pub(crate) floor: Option<f64>,
}

impl Costs {
    pub(crate) fn alone(ours: f64) -> Self {
        Self { ours, peer: None, floor: None }
    }
}

impl Target {
    /// How far within the target our cost is. Below 1 is a miss.
    pub(crate) fn margin(self, costs: Costs) -> f64 {
        let by_peer = |least| costs.peer.map_or(0.0, |peer| peer / least);
        let by_floor = costs.floor.map_or(0.0, |floor| floor * NEAR_FLOOR);
        let most = match self {
            Self::Ratio(least) => by_peer(least),
            Self::RatioOrFloor(least) => by_peer(least).max(by_floor),
            Self::AtMost(most) => most,
        };
        most / costs.ours
    }

    pub(crate) fn judge(self, costs: Costs, format: impl Fn(f64) -> String) -> Verdict {
        let target = match self {
            Self::Ratio(least) => format!("≥ {least}×"),
            Self::RatioOrFloor(least) => format!("≥ {least}×, or ≤ {NEAR_FLOOR} floors"),
            Self::AtMost(most) => format!("≤ {}", format(most)),
        };
        Verdict { target, met: self.margin(costs) >= 1.0 }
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
