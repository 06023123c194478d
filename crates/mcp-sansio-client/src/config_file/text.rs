//! A file's text and its JSON, within limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions};

/// The tree takes tens of bytes for a token of one, and the parser takes stack for each level.
const MAX_TOKENS: usize = 2_000_000;
const MAX_DEPTH: usize = 128;

pub(super) fn read(path: &Path, max_mib: u64) -> Result<String, String> {
    let (limit, mut bytes) = (max_mib << 20, Vec::new());
    let length = File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| cause.to_string())?;
    if length as u64 > limit {
        return Err(format!("it is larger than the limit of {max_mib} MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err("it is not UTF-8 text; save it as UTF-8".into()),
    }
}

pub(super) fn parse(text: &str) -> Result<Value<'_>, String> {
    check_size(text)?;
    // JSON5's escapes would read "C:\Users" as "C:Users", and say nothing.
    let options = ParseOptions {
        allow_extended_string_escapes: false,
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let document = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|cause| format!("it is not valid JSON: {cause}"))?;
    Ok(document.value.ok_or("it is empty")?)
}

/// The last member with this key, unless it is `null`.
pub(super) fn member<'a>(object: &'a Object<'a>, key: &str) -> Option<&'a Value<'a>> {
    let found = object.properties.iter().rfind(|member| member.name.as_str() == key)?;
    found.value.as_null_keyword().is_none().then_some(&found.value)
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
