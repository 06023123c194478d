//! A `Value` whose numbers can be shown as they were written.
//!
//! A number that a `Value` would round or respell is held in an object, under [`KEY`].

use serde_json::{Number, Value};

const KEY: &str = "$digits";

/// Decodes JSON, whatever the size of its numbers.
pub(crate) fn decode(json: &str) -> Option<Value> {
    let (mut held, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(start) = rest.find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
        let (before, from) = rest.split_at(start);
        let mut tokens =
            serde_json::Deserializer::from_str(from).into_iter::<serde::de::IgnoredAny>();
        tokens.next()?.ok()?;
        let (token, after) = from.split_at(tokens.byte_offset());
        if token.starts_with('"') || token.parse::<Number>().is_ok_and(|it| it.to_string() == token)
        {
            held.extend([before, token]);
        } else {
            held.extend([before, "{\"", KEY, "\":\"", token, "\"}"]);
        }
        rest = after;
    }
    serde_json::from_str(&(held + rest)).ok()
}

/// The JSON of a value from [`decode`].
pub(crate) fn spell(value: &Value) -> String {
    let (text, opening) = (value.to_string(), format!("{{\"{KEY}\":\""));
    // Inside a string the quotes of that opening are escaped, so it is found only where it was put.
    let mut parts = text.split(&opening);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |spelled, part| spelled + &part.replacen("\"}", "", 1))
}

/// The nearest float, if the value is a number.
pub(crate) fn approximate(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| held(value)?.parse().ok())
}

/// Whether the value is a number that is written with a point or an exponent.
pub(crate) fn is_float(value: &Value) -> bool {
    value.is_f64() || held(value).is_some_and(|number| number.contains(['.', 'e', 'E']))
}

/// The text of a number that is held in an object.
pub(crate) fn held(value: &Value) -> Option<&str> {
    value[KEY].as_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_back_as_written_and_strings_are_left_alone() {
        let json = r#"{"a":[1,-0,1.10,1e999,123456789012345678901,true],"b":"\"1.10 {\"$digits\":\"1\"}"}"#;
        let value = decode(json).unwrap();
        assert_eq!(spell(&value), json);
        assert_eq!([0, 2, 5].map(|at| approximate(&value["a"][at])), [Some(1.0), Some(1.1), None]);
    }
}
