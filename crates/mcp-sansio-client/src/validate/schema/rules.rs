//! What a schema is compiled to.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jsonschema::Validator;

use super::pattern::Pattern;
use super::values::Decimal;

/// A compiled schema. Its subschemas name each other by their index in `nodes`; the root is 0.
pub(crate) struct Schema {
    pub(super) nodes: Vec<Node>,
    /// The `$dynamicAnchor`s of each resource.
    pub(super) dynamic_anchors: Vec<HashMap<String, usize>>,
    /// Whether `unevaluatedProperties` or `unevaluatedItems` occurs.
    pub(super) has_unevaluated: bool,
}

pub(super) struct Node {
    pub(super) resource: usize,
    pub(super) rules: Vec<Rule>,
}

/// A keyword, or several that depend on each other.
pub(super) enum Rule {
    Never,
    /// The keywords that `jsonschema` checks.
    Plain(Arc<Plain>),
    /// `enum` or `const`, as [`canonical`](super::values::canonical) writes them, and the length of the longest.
    Choices(HashSet<Vec<u8>>, usize),
    MultipleOf(Decimal),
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

pub(super) struct Plain {
    pub(super) validator: Validator,
    pub(super) reads_text: bool,
    /// Whether the `format` is `regex`, whose check compares each group's name with the others'.
    pub(super) is_quadratic: bool,
}

pub(super) struct Properties {
    pub(super) named: HashMap<String, usize>,
    pub(super) patterned: Vec<(Arc<Pattern>, usize)>,
    pub(super) additional: Option<usize>,
}

pub(super) struct Contains {
    pub(super) schema: usize,
    pub(super) count: std::ops::RangeInclusive<usize>,
    /// Whether the items that match count as evaluated, as they do since 2020-12.
    pub(super) evaluates: bool,
}
