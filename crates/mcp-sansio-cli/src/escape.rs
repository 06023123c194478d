//! Makes another party's text safe for a terminal, or for a command that is pasted into one.

use std::fmt::Write;

use mcp_sansio::shared::is_control;

fn push_code(out: &mut String, c: char) {
    let _ = write!(out, "\\u{:04x}", u32::from(c));
}

/// Text with its line breaks and tabs, and every other control character spelled out.
pub(crate) fn text(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => out.push(c),
            c if is_control(c) => push_code(&mut out, c),
            c => out.push(c),
        }
    }
    out
}

/// Text on one line, so that a name can't pass for a row or a prompt of its own.
pub(crate) fn line(words: &str) -> String {
    text(&words.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Valid JSON on one line, with the same value.
pub(crate) fn json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            // These can only stand between tokens, and the rest only inside strings.
            '\n' | '\r' | '\t' => {}
            c if is_control(c) => push_code(&mut out, c),
            c => out.push(c),
        }
    }
    out
}

/// Text as one word of a command, or `None` if this system's shells have no safe spelling for it.
pub(crate) fn word(text: &str) -> Option<String> {
    if cfg!(windows) { windows_word(text) } else { shlex::try_quote(text).ok().map(Into::into) }
}

/// cmd knows only double quotes. Within those, it or PowerShell still acts on a few characters.
fn windows_word(text: &str) -> Option<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:".contains(c);
    let is_active = |c| "\"%!$`\u{201c}\u{201d}\u{201e}".contains(c) || is_control(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return Some(text.into());
    }
    (!text.contains(is_active) && !text.ends_with('\\')).then(|| format!("\"{text}\""))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn controls_are_spelled_out_and_layout_is_kept() {
        let escaped = super::text("a\x1b[2J\u{9b}\x07\rb\u{202e}\r\n\té\x7f");
        assert_eq!(escaped, "a\\u001b[2J\\u009b\\u0007\\u000db\\u202e\n\té\\u007f");
    }

    #[test]
    fn no_mark_of_direction_or_separator_is_left() {
        let escaped = super::text("\u{61c}\u{200e}\u{200f}\u{2028}\u{2029}\u{2067}\u{206e}");
        assert_eq!(escaped, r"\u061c\u200e\u200f\u2028\u2029\u2067\u206e");
    }

    #[test]
    fn a_line_stays_one_line() {
        assert_eq!(super::line(" a\r\n\tb\u{2028}c\x08"), "a b c\\u0008");
    }

    #[test]
    fn a_word_means_the_same_to_cmd_and_powershell_or_is_not_given() {
        assert_eq!(super::windows_word("https://a.example/").unwrap(), "https://a.example/");
        for text in ["", r"C:\mcp.json", "read write", "a&calc", "it's|^(a);b,c", "@a"] {
            assert_eq!(super::windows_word(text), Some(format!("\"{text}\"")));
        }
        for text in ["a\"&calc", "%PATH%", "!PATH!", "$(calc)", "a\u{201d};calc", "a b\\"] {
            assert_eq!(super::windows_word(text), None);
        }
    }

    #[test]
    fn json_keeps_its_value() {
        let value = json!({"a\u{9b}": ["\\\u{7f}\n\u{202e}\x1b"]});
        let escaped = super::json(&format!("{value:#}"));
        assert!(escaped.chars().all(|c| c.is_ascii_graphic() || c == ' '), "{escaped}");
        assert_eq!(serde_json::from_str::<Value>(&escaped).unwrap(), value);
    }
}
