//! Checks a value against a JSON Schema, at a bounded cost although a peer chooses both.
//!
//! The `jsonschema` crate can't be stopped part of the way, and its references, its patterns and the
//! errors of its `anyOf` can each take exponential time or any amount of stack. So it gets only the
//! keywords that look at one value once, such as `type`, `minimum` and `format`. Whatever multiplies
//! work is done here, and paid for from a [`Budget`].

mod budget;
mod check;
mod compile;
mod failure;
mod flaw;
mod pattern;
mod references;
mod rules;
#[cfg(test)]
mod tests;
mod values;

use serde_json::Value;

use budget::Budget;
pub(super) use failure::Failure;
pub(super) use rules::Schema;

const MAX_SCHEMA_BYTES: usize = 1 << 20;
const STEPS_TO_COMPILE: usize = 2_000_000;
/// A check has these steps, more for each byte of the value, and never more than the maximum.
const STEPS_TO_CHECK: usize = 1_000_000;
const STEPS_PER_BYTE: usize = 100;
const MAX_STEPS: usize = 200_000_000;

impl Schema {
    /// Compiles the JSON text of a schema. `is_late` is asked now and then whether to give up.
    pub(super) fn compile(text: &[u8], is_late: &dyn Fn() -> bool) -> Result<Self, Failure> {
        if text.len() > MAX_SCHEMA_BYTES {
            return Err(Failure::Limit("the schema is larger than the limit of 1 MiB".into()));
        }
        let budget = Budget::new("compiling the schema", STEPS_TO_COMPILE, is_late);
        compile::compile(&parse("the schema", text)?, budget)
    }

    /// Checks the JSON text of a value, and gives the number of steps that took.
    pub(super) fn check(&self, text: &[u8], is_late: &dyn Fn() -> bool) -> Result<usize, Failure> {
        let steps = STEPS_TO_CHECK.saturating_add(text.len().saturating_mul(STEPS_PER_BYTE));
        let budget = Budget::new("the check", steps.min(MAX_STEPS), is_late);
        check::check(self, &parse("the value", text)?, budget)
    }
}

/// `serde_json` refuses deep nesting, which bounds each recursion over a `Value` in this module.
fn parse(what: &str, text: &[u8]) -> Result<Value, Failure> {
    serde_json::from_slice(text).map_err(|cause| match cause.to_string() {
        cause if cause.starts_with("recursion limit") => {
            Failure::Limit(format!("{what} is nested deeper than the limit of 127"))
        }
        cause => Failure::Undecodable(format!("{what} can't be decoded: {cause}")),
    })
}
