//! Checks a value against a JSON Schema, at a bounded cost although a peer chooses both.
//!
//! The `jsonschema` crate can't be stopped part of the way, and its references, its patterns and the
//! errors of its `anyOf` can each take exponential time or any amount of stack. So it gets only the
//! keywords that look at one value once, such as `type`, `minimum` and `format`. Whatever multiplies
//! work is done here, and paid for from a [`Budget`].

mod budget;
mod check;
mod compile;
mod flaw;
mod pattern;
mod references;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use jsonschema::Validator;
use serde_json::Value;

use budget::Budget;
use pattern::Pattern;

const MAX_SCHEMA_BYTES: usize = 1 << 20;
const STEPS_TO_COMPILE: usize = 2_000_000;
/// A check has these steps, more for each byte of the value, and never more than the maximum.
const STEPS_TO_CHECK: usize = 1_000_000;
const STEPS_PER_BYTE: usize = 100;
const MAX_STEPS: usize = 200_000_000;

/// Why a value did not pass. No text shows any of the values in it.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Failure {
    /// It breaks the schema at this JSON Pointer.
    Invalid { path: String, flaw: String },
    /// The schema is malformed, or refers to another document.
    Unusable(String),
    /// One of the two has a number out of range, or half of a surrogate pair.
    Undecodable(String),
    /// Finding out would pass the limit that the text names.
    Limit(String),
    /// The time ran out.
    Late,
}

/// A compiled schema. Its subschemas name each other by their index in `nodes`; the root is 0.
pub(super) struct Schema {
    nodes: Vec<Node>,
    /// The `$dynamicAnchor`s of each resource.
    dynamic_anchors: Vec<HashMap<String, usize>>,
    /// Whether `unevaluatedProperties` or `unevaluatedItems` occurs.
    has_unevaluated: bool,
}

struct Node {
    resource: usize,
    rules: Vec<Rule>,
}

/// A keyword, or several that depend on each other.
enum Rule {
    Never,
    /// The keywords that `jsonschema` checks.
    Plain(Arc<Plain>),
    /// `enum` or `const`, as [`values::canonical`] writes them, and the length of the longest.
    Choices(HashSet<Vec<u8>>, usize),
    MultipleOf(values::Decimal),
    Pattern(Arc<Pattern>),
    UniqueItems,
    /// The properties with fixed values, which tell the branches of a union apart.
    Tags(Vec<(String, usize)>),
    Required(Vec<String>),
    /// Holds if the object has this property.
    Dependent(String, Box<Rule>),
    Properties(Properties),
    PropertyNames(usize),
    /// The schemas of the first items, and that of the rest.
    Items(Vec<usize>, Option<usize>),
    Contains(Contains),
    Ref(usize),
    /// The name of an anchor, and the target if no resource in scope has it.
    DynamicRef(String, usize),
    AllOf(Vec<usize>),
    AnyOf(Vec<usize>),
    OneOf(Vec<usize>),
    Not(usize),
    /// `if`, `then` and `else`.
    If(usize, Option<usize>, Option<usize>),
    UnevaluatedProperties(usize),
    UnevaluatedItems(usize),
}

struct Plain {
    validator: Validator,
    reads_text: bool,
    /// Whether the `format` is `regex`, whose check compares each group's name with the others'.
    is_quadratic: bool,
}

struct Properties {
    named: HashMap<String, usize>,
    patterned: Vec<(Arc<Pattern>, usize)>,
    additional: Option<usize>,
}

struct Contains {
    schema: usize,
    count: std::ops::RangeInclusive<usize>,
    /// Whether the items that match count as evaluated, as they do since 2020-12.
    evaluates: bool,
}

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

fn unusable(cause: impl Display) -> Failure {
    Failure::Unusable(excerpt(cause))
}

/// Makes text that the server has a say in fit for a one-line message.
fn excerpt(text: impl Display) -> String {
    mcp_sansio::shared::excerpt(text.to_string().as_bytes())
}
