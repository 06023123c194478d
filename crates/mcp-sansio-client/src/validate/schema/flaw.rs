//! What is wrong with a value. Noting it costs nothing: only the one that counts is put in words.

use std::ptr;

use serde_json::Value;

use super::failure::{Failure, excerpt};
use super::pattern::Pattern;
use super::rules::Plain;

#[derive(Clone, Copy)]
pub(super) struct Flaw<'a> {
    /// Where it is. The value is never followed, only looked for.
    value: *const Value,
    why: Why<'a>,
    /// How well the value fitted up to there: deeper is better, then by the kind of rule.
    fit: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Why<'a> {
    Plain(&'a Plain),
    Missing(&'a String),
    Pattern(&'a Pattern),
    Says(&'static str),
}

impl<'a> Flaw<'a> {
    pub(super) fn new(value: &Value, depth: u32, why: Why<'a>) -> Self {
        Self { value, why, fit: 3 * depth + if matches!(why, Why::Plain(_)) { 0 } else { 2 } }
    }

    /// A wrong tag says that the object at `depth` was meant for another branch.
    pub(super) fn of_tag(self, depth: u32) -> Self {
        Self { fit: 3 * depth + 1, ..self }
    }

    /// Of the flaws in two branches of a union, that of the branch which was more likely meant.
    pub(super) fn or(self, other: Self) -> Self {
        match (self.why, other.why) {
            _ if other.fit > self.fit => other,
            (Why::Plain(one), Why::Plain(another))
                if self.value == other.value && !ptr::eq(one, another) =>
            {
                Self { why: Why::Says("value fits none of the alternatives"), ..self }
            }
            _ => self,
        }
    }

    pub(super) fn explain(self, root: &Value) -> Failure {
        let mut steps = Vec::new();
        let value = find(root, self.value, &mut steps).unwrap_or(root);
        let path = steps.iter().rev().map(|step| format!("/{}", excerpt(step))).collect();
        let flaw = match self.why {
            Why::Plain(plain) => {
                let flaw = plain.validator.validate(value).err();
                flaw.map(|flaw| excerpt(flaw.masked())).unwrap_or_default()
            }
            Why::Missing(name) => excerpt(format_args!("{name:?} is a required property")),
            Why::Pattern(it) => excerpt(format_args!("value does not match {:?}", it.source)),
            Why::Says(text) => text.into(),
        };
        Failure::Invalid { path, flaw }
    }
}

/// Gives the steps of the pointer to `wanted`, the last one first.
fn find<'v>(value: &'v Value, wanted: *const Value, steps: &mut Vec<String>) -> Option<&'v Value> {
    let (step, found) = match value {
        _ if ptr::eq(value, wanted) => return Some(value),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            find(item, wanted, steps).map(|found| (index.to_string(), found))
        })?,
        Value::Object(members) => members.iter().find_map(|(name, member)| {
            let found = find(member, wanted, steps)?;
            Some((name.replace('~', "~0").replace('/', "~1"), found))
        })?,
        _ => return None,
    };
    steps.push(step);
    Some(found)
}
