//! Turns a typed word into the JSON value that is wanted.

use std::fmt;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::suggest;

/// One thing that a value may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind<'a> {
    Exactly(&'a Value),
    Null,
    Boolean,
    Integer,
    Number,
    Array,
    Object,
    String,
    Any,
}

/// The kinds that a value may be. With none, it may be anything.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape<'a>(Vec<Kind<'a>>);

impl<'a> Shape<'a> {
    pub(super) fn string() -> Self {
        Self(vec![Kind::String])
    }

    pub(super) fn extend(&mut self, kinds: Vec<Kind<'a>>) {
        self.0.extend(kinds);
    }

    /// The value as JSON text, so that a number keeps every digit.
    ///
    /// A word that is spelled exactly as JSON of a wanted kind is that; failing that it is a string
    /// if one will do; and only then are looser spellings tried. So `007` is 7 only where it must be.
    pub(crate) fn read(&self, word: &str) -> Option<Box<RawValue>> {
        let kinds = if self.0.is_empty() { &[Kind::Any] } else { self.0.as_slice() };
        let as_json = |text: &str| {
            let json: Box<RawValue> = serde_json::from_str(text).ok()?;
            kinds.iter().any(|kind| kind.admits(json.get())).then_some(json)
        };
        let as_string = || {
            let fits = kinds.iter().any(|kind| match kind {
                Kind::Exactly(choice) => *choice == word,
                kind => matches!(kind, Kind::String | Kind::Any),
            });
            to_raw_value(word).ok().filter(|_| fits)
        };
        as_json(word).or_else(as_string).or_else(|| as_json(&respell(word)?))
    }

    /// Whether values are written as JSON, which takes quoting in a shell.
    pub(super) fn is_compound(&self) -> bool {
        self.0.iter().any(|kind| matches!(kind, Kind::Array | Kind::Object))
    }
}

impl Kind<'_> {
    pub(super) fn named(name: &str) -> Option<Self> {
        let types = [
            Self::Null,
            Self::Boolean,
            Self::Integer,
            Self::Number,
            Self::Array,
            Self::Object,
            Self::String,
        ];
        types.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(name))
    }

    /// Whether this valid JSON is of this kind. Quotes that reach the command are part of a string.
    fn admits(self, json: &str) -> bool {
        let is_integer = || is_digits(json.trim_start_matches('-'));
        match self {
            _ if json.starts_with('"') => false,
            Self::Exactly(choice) => serde_json::from_str(json).is_ok_and(|value: Value| {
                value == *choice || (choice.is_f64() && value.as_f64() == choice.as_f64())
            }),
            Self::Null => json == "null",
            Self::Boolean => matches!(json, "true" | "false"),
            Self::Integer => is_integer(),
            Self::Number => is_integer() || json.parse().is_ok_and(f64::is_finite),
            Self::Array => json.starts_with('['),
            Self::Object => json.starts_with('{'),
            Self::String => false,
            Self::Any => true,
        }
    }
}

/// The JSON for a flag or a number as people write them: `Yes`, `+5`, `007`, `.5`, `3.0`.
fn respell(word: &str) -> Option<String> {
    let word = word.trim().to_lowercase();
    match word.as_str() {
        "true" | "yes" | "y" => return Some("true".into()),
        "false" | "no" | "n" => return Some("false".into()),
        _ => {}
    }
    let (sign, digits) = match word.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => ("", word.strip_prefix('+').unwrap_or(&word)),
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    // 1.000 is a thousand in much of the world.
    if !is_digits(&format!("{whole}{fraction}")) || fraction == "000" {
        return None;
    }
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}{whole:0>1}{point}{fraction}"))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exactly(choice) => return choice.fmt(f),
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Array => "array",
            Self::Object => "object",
            Self::String => "string",
            Self::Any => "any",
        })
    }
}

/// As in `integer or null`, or `one of "fast", "slow"`.
impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: Vec<String> = self.0.iter().map(Kind::to_string).collect();
        names.dedup();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        match names.len() {
            0 => Kind::Any.fmt(f),
            1 | 2 => f.write_str(&names.join(" or ")),
            _ => write!(f, "one of {}", suggest::list(&names)),
        }
    }
}
