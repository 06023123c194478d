//! Turns a typed word into the JSON value that is wanted.

use std::fmt;
use std::rc::Rc;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::{digits, escape};

/// With more choices than this, only their types count.
const MAX_CHOICES: usize = 512;
const MAX_SHOWN_CHOICES: usize = 12;
const MAX_SHOWN_CHARS: usize = 100;

/// A type that a value may have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
    Any,
    Null,
}

const KINDS: [(Kind, &str); 8] = [
    (Kind::String, "string"),
    (Kind::Integer, "integer"),
    (Kind::Number, "number"),
    (Kind::Boolean, "boolean"),
    (Kind::Array, "array"),
    (Kind::Object, "object"),
    (Kind::Any, "any"),
    (Kind::Null, "null"),
];

/// What a value may be: of one of some kinds, or one of some choices. With neither, anything.
/// It is cheap to clone, since any number of properties can share one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape<'a> {
    /// A bit for each [`Kind`].
    kinds: u8,
    choices: Rc<[&'a Value]>,
    kinds_of_choices: u8,
}

impl<'a> Shape<'a> {
    pub(super) fn of_kinds(kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { kinds: kinds.into_iter().fold(0, |all, kind| all | kind.bit()), ..Self::default() }
    }

    pub(super) fn of_choices(choices: &'a [Value]) -> Self {
        let loose = Self::of_kinds(choices.iter().map(Kind::of));
        match choices.len() {
            ..=MAX_CHOICES => {
                Self { kinds: 0, choices: choices.iter().collect(), kinds_of_choices: loose.kinds }
            }
            _ => loose,
        }
    }

    /// What fits any of `shapes`. The choices that it copies are taken from `allowance`.
    pub(super) fn union(shapes: &[Self], allowance: &mut usize) -> Self {
        let kinds = shapes.iter().fold(0, |all, shape| all | shape.kinds);
        let kinds_of_choices = shapes.iter().fold(0, |all, shape| all | shape.kinds_of_choices);
        let count: usize = shapes.iter().map(|shape| shape.choices.len()).sum();
        let choices = match shapes.iter().find(|shape| shape.choices.len() == count) {
            Some(only) => Rc::clone(&only.choices),
            None if count <= MAX_CHOICES.min(*allowance) => {
                *allowance -= count;
                shapes.iter().flat_map(|shape| shape.choices.iter().copied()).collect()
            }
            None => return Self { kinds: kinds | kinds_of_choices, ..Self::default() },
        };
        Self { kinds, choices, kinds_of_choices }
    }

    pub(super) fn or(self, kind: Kind) -> Self {
        Self { kinds: self.kinds | kind.bit(), ..self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.kinds == 0 && self.choices.is_empty()
    }

    pub(super) fn is_vague(&self) -> bool {
        self.is_empty() || self.has(Kind::Any)
    }

    /// Whether values are written as JSON, which takes quoting in a shell.
    pub(super) fn is_compound(&self) -> bool {
        self.has(Kind::Array) || self.has(Kind::Object)
    }

    /// The words for the values that it allows, if those are few.
    pub(crate) fn words(&self) -> Vec<String> {
        let flags = ["true", "false"].into_iter().filter(|_| self.has(Kind::Boolean));
        let word =
            |choice: &&Value| choice.as_str().map_or_else(|| digits::spell(choice), Into::into);
        self.choices.iter().map(word).chain(flags.map(Into::into)).collect()
    }

    fn has(&self, kind: Kind) -> bool {
        self.kinds & kind.bit() != 0
    }

    /// The value as JSON text, so that a number keeps every digit.
    ///
    /// A word that is spelled exactly as JSON of a wanted kind is that; failing that it is a string
    /// if one will do; and only then are looser spellings tried. So `007` is 7 only where it must be.
    pub(crate) fn read(&self, word: &str) -> Option<Box<RawValue>> {
        let as_json = |text: &str| {
            let json: Box<RawValue> = serde_json::from_str(text).ok()?;
            self.admits(json.get()).then_some(json)
        };
        let as_string = || {
            let is_choice = || self.choices.iter().any(|choice| *choice == word);
            let fits = self.is_vague() || self.has(Kind::String) || is_choice();
            to_raw_value(word).ok().filter(|_| fits)
        };
        as_json(word).or_else(as_string).or_else(|| as_json(&respell(word)?))
    }

    /// Whether this valid JSON fits. Quotes that reach the command are part of a string.
    fn admits(&self, json: &str) -> bool {
        let is_choice = |value: Value| {
            let float = digits::approximate(&value);
            (self.choices.iter()).any(|&it| {
                value == *it || (digits::is_float(it) && float == digits::approximate(it))
            })
        };
        !json.starts_with('"')
            && (self.is_vague()
                || KINDS.iter().any(|&(kind, _)| self.has(kind) && kind.admits(json))
                || digits::decode(json).is_some_and(is_choice))
    }
}

impl Kind {
    pub(super) fn named(name: &str) -> Option<Self> {
        KINDS.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|&(kind, _)| kind)
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            _ if digits::is_float(value) => Self::Number,
            _ if digits::held(value).is_some() => Self::Integer,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }

    fn admits(self, json: &str) -> bool {
        let is_integer = || is_digits(json.trim_start_matches('-'));
        match self {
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

/// As in `integer or null`, or `one of "fast", "slow"`. However large the choices, it is short.
impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.choices[..self.choices.len().min(MAX_SHOWN_CHOICES)];
        let kinds = KINDS.iter().filter(|&&(kind, _)| self.has(kind)).map(|&(_, name)| name.into());
        let mut names: Vec<String> = shown.iter().map(|it| brief(it)).chain(kinds).collect();
        names.dedup();
        match (names.len(), self.choices.len() - shown.len()) {
            (0, _) => f.write_str("any"),
            (1 | 2, 0) => f.write_str(&names.join(" or ")),
            (_, 0) => write!(f, "one of {}", escape::line(&names.join(", "))),
            (_, more) => write!(f, "one of {} and {more} more", escape::line(&names.join(", "))),
        }
    }
}

fn brief(choice: &Value) -> String {
    match choice {
        _ if is_short(choice, &mut { MAX_SHOWN_CHARS }) => digits::spell(choice),
        Value::String(text) => {
            let mut chars = text.chars();
            let start: String = chars.by_ref().take(MAX_SHOWN_CHARS).collect();
            Value::from(start + chars.next().map_or("", |_| "…")).to_string()
        }
        _ if digits::held(choice).is_some() => "…".into(),
        Value::Array(_) => "[…]".into(),
        _ => "{…}".into(),
    }
}

/// Looks at no more of `value` than there is `room` for.
fn is_short(value: &Value, room: &mut usize) -> bool {
    let take = |room: &mut usize, size| room.checked_sub(size).map(|left| *room = left).is_some();
    match value {
        Value::String(text) => take(room, 1 + text.len()),
        Value::Array(items) => take(room, 1) && items.iter().all(|item| is_short(item, room)),
        Value::Object(members) => {
            take(room, 1)
                && members.iter().all(|(key, it)| take(room, key.len()) && is_short(it, room))
        }
        _ => take(room, 1),
    }
}
