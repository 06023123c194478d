//! A JSON text as a run of tokens that is the same however its value is written.
//!
//! The peer chooses the nesting, so nothing here recurses. Each token is passed a fixed number of
//! times, and only the keys of each object are sorted.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::scan::{self, Scanner};

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Token<'a> {
    Bracket(u8),
    String(Cow<'a, str>),
    Integer(i128),
    /// The bits of the nearest `f64`, which is all that a `Value` keeps.
    Float(u64),
    /// A literal, or what no decoder would take.
    Text(Cow<'a, [u8]>),
}

/// The members of an object come in the order of their keys. Of two with one key the last counts.
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    /// Where each token starts in the text, and the index of the token after its value.
    index: Vec<(usize, usize)>,
    /// The runs of tokens that are still to come, the next one last.
    runs: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    /// `None` if `text` is not JSON.
    pub(super) fn new(text: &'a [u8]) -> Option<Self> {
        scan::is_json(text).then_some(())?;
        let (mut scanner, mut index, mut open) = (Scanner::new(text), Vec::new(), Vec::new());
        while let Some(byte) = scanner.peek() {
            if !b",:".contains(&byte) {
                index.push((scanner.position(), index.len() + 1));
            }
            match byte {
                b',' | b':' => {}
                b'{' | b'[' => open.push(index.len() - 1),
                b'}' | b']' => index[open.pop()?].1 = index.len(),
                _ => {
                    scanner.value()?;
                    continue;
                }
            }
            scanner.advance(1);
        }
        Some(Self { text, runs: vec![0..index.len(); 1], index })
    }

    fn token(&self, at: usize) -> Token<'a> {
        let rest = &self.text[self.index[at].0..];
        if b"{}[]".contains(&rest[0]) {
            return Token::Bracket(rest[0]);
        }
        let text = &rest[Scanner::new(rest).value().unwrap_or_default()];
        match rest[0] {
            b'"' => scan::string(text).map(Token::String),
            b't' | b'f' | b'n' => None,
            _ => str::from_utf8(text).ok().and_then(number),
        }
        .unwrap_or(Token::Text(text.into()))
    }
}

fn number(text: &str) -> Option<Token<'_>> {
    let exact = i128::from(i64::MIN)..=i128::from(u64::MAX);
    if let Some(integer) = text.parse().ok().filter(|integer| exact.contains(integer)) {
        return Some(Token::Integer(integer));
    }
    let float: f64 = text.parse().ok()?;
    Some(if !float.is_finite() {
        let signs = text.bytes().filter(|&byte| byte != b'+');
        Token::Text(signs.map(|byte| byte.to_ascii_lowercase()).collect())
    } else if float as i128 as f64 == float && exact.contains(&(float as i128)) {
        Token::Integer(float as i128)
    } else {
        Token::Float(float.to_bits())
    })
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let mut run = self.runs.pop()?;
        let at = run.next()?;
        let (token, mut members) = (self.token(at), BTreeMap::new());
        while token == Token::Bracket(b'{') && run.start + 1 < self.index[at].1 {
            let end = self.index[run.start + 1].1;
            members.insert(self.token(run.start), run.start..end);
            run.start = end;
        }
        self.runs.extend((!run.is_empty()).then_some(run));
        self.runs.extend(members.into_values().rev());
        Some(token)
    }
}
