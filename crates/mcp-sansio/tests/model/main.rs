//! The typed messages: what they keep, what they repair and what they refuse.

mod building;
mod equality;
mod in_a_session;
mod leniency;
mod properties;
mod round_trips;
mod saving;

use mcp_sansio::model::FromResult;
use mcp_sansio::{Error, Json};

fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

/// The outcome of decoding `text`, and the diagnostics.
fn try_decode<T: FromResult>(text: &str) -> (Result<T, Error>, Vec<String>) {
    let mut reports = Vec::new();
    let outcome = T::from_result(&json(text), &mut |report| reports.push(report.to_string()));
    (outcome, reports)
}

#[track_caller]
fn decode<T: FromResult>(text: &str) -> (T, Vec<String>) {
    let (outcome, reports) = try_decode(text);
    (outcome.unwrap(), reports)
}

/// Decodes text that needs no repair.
#[track_caller]
fn clean<T: FromResult>(text: &str) -> T {
    let (value, reports) = decode(text);
    assert_eq!(reports, [""; 0]);
    value
}
