//! What one field of a form takes (Elicitation, "Requested Schema").
//!
//! All of it is checked here, since a slip that the server found would cost the user the whole form.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::format::Format;
use crate::arguments::{Parameter, Shape};
use crate::digits;

/// A keyword, how a size may compare with its value, and the words for that and for its unit.
type Bound = (&'static str, &'static [Ordering], &'static str, &'static str);

const OF_NUMBERS: &[Bound] = &[
    ("minimum", &[Greater, Equal], "at least", ""),
    ("exclusiveMinimum", &[Greater], "above", ""),
    ("maximum", &[Less, Equal], "at most", ""),
    ("exclusiveMaximum", &[Less], "below", ""),
];
const OF_STRINGS: &[Bound] = &[
    ("minLength", &[Greater, Equal], "at least", " characters"),
    ("maxLength", &[Less, Equal], "at most", " characters"),
];
const OF_LISTS: &[Bound] = &[
    ("minItems", &[Greater, Equal], "at least", " items"),
    ("maxItems", &[Less, Equal], "at most", " items"),
];

pub(super) struct Field<'a> {
    parameter: Parameter<'a>,
    /// The schema that has its constraints.
    rules: &'a Value,
    /// What each item is, if it is a list.
    item: Option<Shape<'a>>,
    format: Option<Format>,
    /// The choices that have a title, and those titles.
    titles: Vec<(&'a str, &'a str)>,
}

impl<'a> Field<'a> {
    pub(super) fn new(parameter: Parameter<'a>) -> Self {
        // Python's servers write an optional field as a union with null.
        let rules = match parameter.schema["anyOf"].as_array().map(Vec::as_slice) {
            Some([rules, null]) if null["type"] == "null" => rules,
            _ => parameter.schema,
        };
        let choices = rules.get("items").unwrap_or(rules);
        let list = |keyword| choices[keyword].as_array().into_iter().flatten();
        let titled = list("oneOf").chain(list("anyOf")).map(|it| (&it["const"], &it["title"]));
        let pairs = titled.chain(list("enum").zip(list("enumNames")));
        Self {
            parameter,
            rules,
            item: rules.get("items").map(Shape::of),
            format: rules["format"].as_str().and_then(Format::named),
            titles: pairs.filter_map(|(it, title)| it.as_str().zip(title.as_str())).collect(),
        }
    }

    pub(super) fn name(&self) -> &'a str {
        self.parameter.name
    }

    /// Its description, and what each choice stands for.
    pub(super) fn about(&self) -> impl Iterator<Item = String> {
        let legend = self.titles.iter().map(|(choice, title)| format!("- {choice}: {title}"));
        self.parameter.description.map(String::from).into_iter().chain(legend)
    }

    pub(super) fn prompt(&self) -> String {
        let bounds = [OF_NUMBERS, OF_STRINGS, OF_LISTS].into_iter().flatten();
        let need = match self.parameter.default {
            Some(default) => Some(format!("default {}", digits::spell(default))),
            None => (!self.parameter.required).then(|| "optional".into()),
        };
        let limits = bounds.filter_map(|bound| Some(self.limit(bound)?.1));
        let parts: Vec<_> = [self.wanted()].into_iter().chain(limits).chain(need).collect();
        format!("{} ({}):", self.name(), parts.join("; "))
    }

    /// What the server gets for this answer.
    pub(super) fn show(&self, value: Option<&RawValue>) -> String {
        match (value, self.parameter.default) {
            (Some(value), _) => value.get().into(),
            (None, Some(default)) => format!("{} (the default)", digits::spell(default)),
            (None, None) => "(left out)".into(),
        }
    }

    /// The value that a line gives, or what is wrong with it. An empty line gives none.
    pub(super) fn read(&self, line: &str) -> Result<Option<Box<RawValue>>, String> {
        if line.is_empty() {
            return if self.parameter.required { Err("is required".into()) } else { Ok(None) };
        }
        let misfit = || format!("takes {}", self.wanted());
        let value = self.value(line).ok_or_else(misfit)?;
        let (size, bounds) = match serde_json::from_str(value.get()) {
            Ok(Value::String(text)) if self.format.is_some_and(|it| !it.admits(&text)) => {
                return Err(misfit());
            }
            Ok(Value::String(text)) => (text.chars().count() as f64, OF_STRINGS),
            Ok(Value::Array(items)) => (items.len() as f64, OF_LISTS),
            _ => value.get().parse().map_or((0.0, &[][..]), |number| (number, OF_NUMBERS)),
        };
        for bound @ (_, allowed, ..) in bounds {
            if let Some((limit, words)) = self.limit(bound)
                && size.partial_cmp(&limit).is_some_and(|order| !allowed.contains(&order))
            {
                return Err(format!("must be {words}"));
            }
        }
        Ok(Some(value))
    }

    fn value(&self, line: &str) -> Option<Box<RawValue>> {
        let whole = self.choose(&self.parameter.shape, line);
        let Some(item) = &self.item else { return whole };
        let Some(whole) = whole else {
            let items = line.split(',').map(|word| self.choose(item, word.trim()));
            return to_raw_value(&items.collect::<Option<Vec<_>>>()?).ok();
        };
        let fits = |json: &&RawValue| {
            let word = serde_json::from_str::<String>(json.get());
            item.read(word.as_deref().unwrap_or(json.get())).is_some()
        };
        let items: Vec<&RawValue> = serde_json::from_str(whole.get()).unwrap_or_default();
        items.iter().all(fits).then_some(whole)
    }

    /// A choice can be given by its title too, if no other has that.
    fn choose(&self, shape: &Shape<'_>, word: &str) -> Option<Box<RawValue>> {
        shape.read(word).or_else(|| {
            let mut titled = self.titles.iter().filter(|it| it.1.eq_ignore_ascii_case(word));
            shape.read(titled.next().filter(|_| titled.next().is_none())?.0)
        })
    }

    fn wanted(&self) -> String {
        match (&self.item, self.format) {
            (Some(item), _) => format!("a list with commas, each {item}"),
            (None, Some(format)) => format.to_string(),
            (None, None) => self.parameter.shape.to_string(),
        }
    }

    fn limit(&self, &(keyword, _, relation, unit): &Bound) -> Option<(f64, String)> {
        let limit = &self.rules[keyword];
        Some((digits::approximate(limit)?, format!("{relation} {}{unit}", digits::spell(limit))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::Schema;

    /// The JSON that a line gives for a field with this schema, or its flaw.
    fn read(field: &str, line: &str) -> String {
        let form = format!(r#"{{"properties":{{"a":{field}}}}}"#);
        let schema = Schema::new(&serde_json::from_str(&form).unwrap());
        let field = Field::new(schema.signature().parameters.remove(0));
        field.read(line).map_or_else(|flaw| flaw, |value| field.show(value.as_deref()))
    }

    #[test]
    fn a_choice_is_given_by_its_value_or_its_title() {
        let titled = r#"[{"const":"r","title":"Red"},{"const":"x","title":"r"}]"#;
        for line in ["r", "red"] {
            assert_eq!(read(&format!(r#"{{"oneOf":{titled}}}"#), line), r#""r""#);
            assert_eq!(read(r#"{"enum":["r"],"enumNames":["Red"]}"#, line), r#""r""#);
            let several = format!(r#"{{"type":"array","items":{{"anyOf":{titled}}}}}"#);
            assert_eq!(read(&several, line), r#"["r"]"#);
        }
        assert!(read(r#"{"enum":["a","b"],"enumNames":["X","X"]}"#, "X").starts_with("takes"));
    }

    #[test]
    fn several_choices_are_typed_with_commas_or_as_json() {
        let field = r#"{"type":"array","items":{"enum":["1","b c"]},"maxItems":2}"#;
        for line in ["1, b c", r#"["1","b c"]"#] {
            assert_eq!(read(field, line), r#"["1","b c"]"#);
        }
        for line in ["1, d", r#"["d"]"#] {
            assert!(read(field, line).starts_with("takes a list"), "{line}");
        }
        assert_eq!(read(field, "1,1,1"), "must be at most 2 items");
    }

    #[test]
    fn constraints_hold_and_are_quoted_with_every_digit() {
        let optional = r#"{"anyOf":[{"type":"string","format":"date"},{"type":"null"}]}"#;
        for (field, line, outcome) in [
            (r#"{"minimum":123456789012345678901}"#, "1", "must be at least 123456789012345678901"),
            (r#"{"maximum":1,"exclusiveMinimum":0}"#, "1", "1"),
            (r#"{"maximum":1,"exclusiveMinimum":0}"#, "0", "must be above 0"),
            (r#"{"type":"string","maxLength":2,"maximum":1}"#, "éé", r#""éé""#),
            (r#"{"type":"string","minLength":3}"#, "éé", "must be at least 3 characters"),
            (r#"{"type":"string","format":"colour"}"#, "?", r#""?""#),
            (r#"{"type":"boolean","default":true}"#, "", "true (the default)"),
            (optional, "today", "takes a date such as 2030-01-31"),
        ] {
            assert_eq!(read(field, line), outcome);
        }
    }
}
