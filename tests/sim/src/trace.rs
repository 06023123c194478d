//! Telling what happens in a run.

/// Adds a line to the trace, if one is kept.
macro_rules! trace {
    ($world:expr, $($line:tt)+) => {
        if let Some(lines) = &mut $world.trace {
            let seconds = ($world.ledger.now - mcp_sansio::Instant::ZERO).as_secs_f64();
            let line: String = format!($($line)+).chars().take(600).collect();
            lines.push(format!("{seconds:>9.3}  {line}"));
        }
    };
}
pub(crate) use trace;
