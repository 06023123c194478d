//! Lays JSON out for people. Going through a `Value` would sort its keys and round its numbers.

/// Valid JSON, with one member or element a line.
pub(crate) fn indent(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let (mut depth, mut in_string, mut escaped, mut just_opened) = (0_usize, false, false, false);
    let new_line = |out: &mut String, depth| out.extend(["\n", &"  ".repeat(depth)]);
    for c in crate::escape::json(json).chars() {
        if in_string {
            (in_string, escaped) = (escaped || c != '"', !escaped && c == '\\');
            out.push(c);
        } else if c != ' ' {
            let (opens, closes) = (matches!(c, '{' | '['), matches!(c, '}' | ']'));
            depth = depth.saturating_sub(closes.into());
            // An empty array or object stays on its line.
            if just_opened != closes {
                new_line(&mut out, depth);
            }
            out.push(c);
            match c {
                ',' => new_line(&mut out, depth),
                ':' => out.push(' '),
                _ => {}
            }
            (depth, in_string, just_opened) = (depth + usize::from(opens), c == '"', opens);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::indent;

    #[test]
    fn the_layout_is_that_of_serde_json() {
        let value = json!({"a": [1, {}, [], [null]], "b \"{,:\\": {"c": " \\\" ] "}});
        assert_eq!(indent(&value.to_string()), format!("{value:#}"));
        assert_eq!(indent(&format!("{value:#}")), format!("{value:#}"));
    }

    #[test]
    fn order_and_digits_are_kept() {
        let laid_out = indent(r#"{"z":123456789012345678901234567890,"a":1.10}"#);
        assert_eq!(laid_out, "{\n  \"z\": 123456789012345678901234567890,\n  \"a\": 1.10\n}");
    }
}
