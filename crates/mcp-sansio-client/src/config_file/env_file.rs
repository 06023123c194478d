//! The `NAME=VALUE` lines of an `envFile`.
//!
//! Values are taken as written, as editors take them. The dotenv crates follow the shell instead,
//! which would rewrite the `$` in a password and refuse the `\` in a Windows path.

pub(super) fn parse(text: &str) -> Result<Vec<(String, String)>, String> {
    (1..)
        .zip(text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        .map(|(number, line)| assignment(line).ok_or(format!("line {number} is not NAME=VALUE")))
        .collect()
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let name = Some(name.trim()).filter(|name| !name.is_empty() && !name.contains(' '))?;
    let value = match value.trim_start().split_at_checked(1) {
        Some(("'", rest)) => quoted(rest, '\'')?.into(),
        Some(("\"", rest)) => quoted(rest, '"')?.replace("\\n", "\n").replace("\\\"", "\""),
        _ => value.split(" #").next()?.trim().into(),
    };
    Some((name.into(), value))
}

/// The text up to the quote that only a comment follows.
fn quoted(text: &str, quote: char) -> Option<&str> {
    let (end, _) = text.match_indices(quote).find(|&(at, _)| {
        let after = text[at + 1..].trim_start();
        after.is_empty() || after.starts_with('#')
    })?;
    Some(&text[..end])
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn values_are_taken_as_written() {
        let text = "# keys\r\nA=pa$s#1\r\n\r\nexport B = C:\\new dir # why\nC='x # y' # z\nD=\"1\\n\\\"2\\\"\"\nE=\rF=a=b";
        let expected = [
            ("A", "pa$s#1"),
            ("B", r"C:\new dir"),
            ("C", "x # y"),
            ("D", "1\n\"2\""),
            ("E", ""),
            ("F", "a=b"),
        ];
        assert_eq!(parse(text).unwrap(), expected.map(|(name, value)| (name.into(), value.into())));
    }

    #[test]
    fn a_bad_line_is_named_by_its_number_alone() {
        assert_eq!(parse("A=1\nsecret").unwrap_err(), "line 2 is not NAME=VALUE");
        assert_eq!(parse("A=\"secret").unwrap_err(), "line 1 is not NAME=VALUE");
    }
}
