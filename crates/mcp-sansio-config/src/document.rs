//! JSON and TOML as one kind of tree. No error quotes the text, which can hold secrets.

use std::path::Path;

use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, ast};
use toml::de::{DeTable, DeValue};

use crate::text;

const MAX_JSON_MIB: u64 = 64;
const MAX_TOML_MIB: u64 = 4;
/// The tree takes tens of bytes for a token of one, and the parser takes stack for each level.
const MAX_TOKENS: usize = 2_000_000;
const MAX_DEPTH: usize = 128;

#[derive(Clone)]
pub(crate) enum Value {
    Null,
    /// Also a number or a boolean, as it was written: people leave the quotes off ports and flags.
    Text(String),
    List(Vec<Value>),
    /// In the file's order.
    Table(Vec<(String, Value)>),
}

impl Value {
    /// The last member with this key, unless it is `null`.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let (_, value) = self.members().iter().rfind(|(own, _)| own == key)?;
        (!matches!(value, Self::Null)).then_some(value)
    }

    /// The same for several steps, with a `/` between them.
    pub(crate) fn at(&self, path: &str) -> Option<&Self> {
        path.split_terminator('/').try_fold(self, Self::get)
    }

    /// The same for a key that is a folder's path.
    pub(crate) fn under(&self, folder: &Path) -> Option<&Self> {
        self.members().iter().rfind(|(path, _)| Path::new(path) == folder).map(|(_, value)| value)
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub(crate) fn members(&self) -> &[(String, Self)] {
        if let Self::Table(members) = self { members } else { &[] }
    }

    /// Whether a setting with this value asks for nothing.
    pub(crate) fn is_blank(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Text(text) => text.is_empty() || text == "false",
            Self::List(items) => items.is_empty(),
            Self::Table(members) => members.is_empty(),
        }
    }
}

pub(crate) fn read(path: &Path) -> Result<Value, String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_toml = name.contains(".toml");
    let text = text::read(path, if is_toml { MAX_TOML_MIB } else { MAX_JSON_MIB })?;
    if text.trim().is_empty() {
        return Err("it is empty".into());
    }
    let parsed = if is_toml { toml(&text) } else { json(&text) };
    parsed.map_err(|cause| match text.lines().position(|it| it.trim_start().starts_with("```")) {
        Some(at) => {
            let line = at + 1;
            format!(
                "line {line} is a Markdown code fence (```); keep only what is between the fences"
            )
        }
        None => cause,
    })
}

/// Names what text from a web page or a word processor has on the line of a flaw, and an editor hides.
fn look_alike(text: &str, line: usize) -> &'static str {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    match line.chars().find(|c| "\u{a0}\u{200b}‘’“”".contains(*c)) {
        Some('\u{a0}') => "; that line has a no-break space",
        Some('\u{200b}') => "; that line has a zero-width space",
        Some(_) => "; that line has a curly quote",
        None => "",
    }
}

pub(crate) fn json(text: &str) -> Result<Value, String> {
    check_size(text)?;
    // JSON5's escapes would read "C:\Users" as "C:Users", and say nothing.
    let options = ParseOptions {
        allow_extended_string_escapes: false,
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let document = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).map_err(
        |cause| format!("it is not valid JSON: {cause}{}", look_alike(text, cause.line_display())),
    )?;
    Ok(from_json(document.value.ok_or("it is empty")?))
}

fn from_json(value: ast::Value<'_>) -> Value {
    let member = |it: ast::ObjectProp<'_>| (it.name.into_string(), from_json(it.value));
    match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::StringLit(it) => Value::Text(it.value.into()),
        ast::Value::NumberLit(it) => Value::Text(it.value.into()),
        ast::Value::BooleanLit(it) => Value::Text(it.value.to_string()),
        ast::Value::Array(it) => Value::List(it.elements.into_iter().map(from_json).collect()),
        ast::Value::Object(it) => Value::Table(it.properties.into_iter().map(member).collect()),
    }
}

/// Stops at a flaw in the text, where the parser stops too.
fn check_size(text: &str) -> Result<(), String> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut depth = 0_usize;
    for _ in 0..=MAX_TOKENS {
        match scanner.scan() {
            Ok(Some(Token::OpenBrace | Token::OpenBracket)) if depth == MAX_DEPTH => {
                return Err(format!("it is nested deeper than the limit of {MAX_DEPTH}"));
            }
            Ok(Some(Token::OpenBrace | Token::OpenBracket)) => depth += 1,
            Ok(Some(Token::CloseBrace | Token::CloseBracket)) => depth = depth.saturating_sub(1),
            Ok(Some(_)) => {}
            Ok(None) | Err(_) => return Ok(()),
        }
    }
    Err(format!("it has more than the limit of {MAX_TOKENS} JSON tokens"))
}

fn toml(text: &str) -> Result<Value, String> {
    let table = DeTable::parse(text).map_err(|cause| {
        let before = text.bytes().take(cause.span().unwrap_or_default().start);
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        format!(
            "it is not valid TOML: on line {line}, {}{}",
            cause.message(),
            look_alike(text, line)
        )
    })?;
    Ok(from_toml(&DeValue::Table(table.into_inner())))
}

fn from_toml(value: &DeValue<'_>) -> Value {
    match value {
        DeValue::String(it) => Value::Text(it.to_string()),
        DeValue::Integer(it) => Value::Text(it.to_string()),
        DeValue::Float(it) => Value::Text(it.to_string()),
        DeValue::Boolean(it) => Value::Text(it.to_string()),
        DeValue::Datetime(it) => Value::Text(it.to_string()),
        DeValue::Array(it) => Value::List(it.iter().map(|it| from_toml(it.get_ref())).collect()),
        DeValue::Table(table) => {
            let mut members = Vec::from_iter(table);
            members.sort_by_key(|(key, _)| key.span().start);
            let members = members.into_iter().map(|(key, value)| (key.get_ref(), value.get_ref()));
            Value::Table(members.map(|(key, value)| (key.to_string(), from_toml(value))).collect())
        }
    }
}
