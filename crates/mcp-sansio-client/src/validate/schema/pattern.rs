//! Regular expressions whose matching is paid for as it goes.
//!
//! The parsing is other crates'. Their engines can't be metered, and what one of them might cost at
//! worst would rule out everyday patterns. This is Thompson's simulation, which never backtracks.

use std::sync::Arc;

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::budget::Budget;
use super::failure::{Failure, unusable};

const MAX_PATTERN_BYTES: usize = 16 << 10;
const STEPS_PER_UNICODE_CLASS: usize = 500;
const STEPS_PER_CASE_FOLDING: usize = 50_000;

pub(super) struct Pattern {
    pub(super) source: String,
    program: Program,
}

/// Matches on reaching the end of `code`.
struct Program {
    code: Vec<Op>,
    backwards: bool,
}

/// Jumps are relative, so that code can be repeated by copying it.
#[derive(Clone)]
enum Op {
    Char(char),
    Class(Arc<ClassUnicode>),
    /// Goes on, and jumps as well.
    Fork(isize),
    Jump(isize),
    Assert(Assertion),
    /// A lookaround, and whether it has to match.
    Look(Arc<Program>, bool),
    /// A backreference, or the like.
    Unbounded,
}

impl Pattern {
    pub(super) fn compile(source: &str, budget: &mut Budget<'_>) -> Result<Self, Failure> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(Failure::Limit("a pattern is longer than the limit of 16 KiB".into()));
        }
        // Translating one of these escapes goes over the whole pattern again.
        let passes = 2 + count(source, &[r"\b", r"\c", r"\k", r"\0"]);
        budget.spend(passes * source.len())?;
        let tree = jsonschema_regex::to_rust_regex(source).ok();
        let tree = tree.and_then(|translated| Expr::parse_tree(&translated).ok());
        let tree = tree.ok_or_else(|| unusable(format_args!("{source:?} is not a pattern")))?;
        let program = Program { code: code(&tree.expr, false, budget)?, backwards: false };
        Ok(Self { source: source.into(), program })
    }

    pub(super) fn is_in(&self, text: &str, budget: &mut Budget<'_>) -> Result<bool, Failure> {
        let is_anchored = matches!(self.program.code[..], [Op::Assert(Assertion::StartText), ..]);
        self.program.run(text, 0, is_anchored, budget)
    }
}

fn count(text: &str, parts: &[&str]) -> usize {
    parts.iter().map(|part| text.matches(part).count()).sum()
}

/// The parser bounds the depth of `expr`.
fn code(expr: &Expr, backwards: bool, budget: &mut Budget<'_>) -> Result<Vec<Op>, Failure> {
    let mut all = |parts: &[Expr]| -> Result<Vec<_>, _> {
        parts.iter().map(|part| code(part, backwards, budget)).collect()
    };
    let in_order = |mut parts: Vec<Vec<Op>>| {
        if backwards {
            parts.reverse();
        }
        parts.concat()
    };
    let ops = match expr {
        Expr::Empty => Vec::new(),
        Expr::Any { newline, .. } => {
            let mut any = ClassUnicode::new((!newline).then(|| ClassUnicodeRange::new('\n', '\n')));
            any.negate();
            vec![Op::Class(any.into())]
        }
        Expr::Literal { val, casei: false } => {
            in_order(val.chars().map(|c| vec![Op::Char(c)]).collect())
        }
        Expr::Literal { val, casei: true } => {
            let either_case = |c| {
                let mut class = ClassUnicode::new([ClassUnicodeRange::new(c, c)]);
                class.case_fold_simple();
                vec![Op::Class(class.into())]
            };
            in_order(val.chars().map(either_case).collect())
        }
        Expr::Delegate { inner, casei } => vec![class(inner, *casei, budget)?],
        Expr::Assertion(assertion) => vec![Op::Assert(*assertion)],
        Expr::Group(inside) => code(inside, backwards, budget)?,
        Expr::Concat(parts) => in_order(all(parts)?),
        Expr::Alt(parts) => alternatives(all(parts)?),
        Expr::Repeat { child, lo, hi, .. } => {
            repeat(&code(child, backwards, budget)?, *lo, *hi, budget)?
        }
        Expr::LookAround(inside, kind) => {
            let backwards = matches!(kind, LookAround::LookBehind | LookAround::LookBehindNeg);
            let wanted = matches!(kind, LookAround::LookAhead | LookAround::LookBehind);
            let program = Program { code: code(inside, backwards, budget)?, backwards };
            vec![Op::Look(program.into(), wanted)]
        }
        _ => vec![Op::Unbounded],
    };
    budget.read(ops.len()).map(|()| ops)
}

fn class(source: &str, any_case: bool, budget: &mut Budget<'_>) -> Result<Op, Failure> {
    let tables = count(source, &[r"\p", r"\P", r"\w", r"\W", r"\d", r"\D"]);
    let foldings = if any_case { 1 + tables + count(source, &["["]) } else { 0 };
    budget.spend(tables * STEPS_PER_UNICODE_CLASS + foldings * STEPS_PER_CASE_FOLDING)?;
    let parsed =
        regex_syntax::ParserBuilder::new().case_insensitive(any_case).build().parse(source);
    let refusal = || unusable(format_args!("{source:?} is not a class of characters"));
    match parsed.map_err(|_| refusal())?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Ok(Op::Class(class.into())),
        HirKind::Class(Class::Bytes(class)) => {
            class.to_unicode_class().map(|class| Op::Class(class.into())).ok_or_else(refusal)
        }
        HirKind::Literal(text) => {
            let only = str::from_utf8(&text.0).ok().and_then(|text| text.parse().ok());
            only.map(Op::Char).ok_or_else(refusal)
        }
        _ => Err(refusal()),
    }
}

fn alternatives(mut parts: Vec<Vec<Op>>) -> Vec<Op> {
    let last = parts.pop().unwrap_or_default();
    let end = parts.iter().map(|part| part.len() + 2).sum::<usize>() + last.len();
    let mut ops = Vec::with_capacity(end);
    for part in parts {
        ops.push(Op::Fork(part.len() as isize + 2));
        ops.extend(part);
        ops.push(Op::Jump((end - ops.len()) as isize));
    }
    ops.extend(last);
    ops
}

fn repeat(
    body: &[Op],
    least: usize,
    most: usize,
    budget: &mut Budget<'_>,
) -> Result<Vec<Op>, Failure> {
    let is_endless = most == usize::MAX;
    let optional = if is_endless { 1 } else { most.saturating_sub(least) };
    budget.spend(least.saturating_add(optional).saturating_mul(body.len() + 1))?;
    let mut ops = Vec::new();
    (0..least).for_each(|_| ops.extend_from_slice(body));
    for left in (1..=optional).rev() {
        ops.push(Op::Fork((left * (body.len() + 1) + usize::from(is_endless)) as isize));
        ops.extend_from_slice(body);
    }
    if is_endless {
        ops.push(Op::Jump(-(body.len() as isize) - 1));
    }
    Ok(ops)
}

impl Program {
    /// Whether a match begins at the byte `at` or, unless anchored, after it.
    fn run(
        &self,
        text: &str,
        mut at: usize,
        is_anchored: bool,
        budget: &mut Budget<'_>,
    ) -> Result<bool, Failure> {
        budget.spend(2 + self.code.len() / 1024)?;
        let mut is_visited = vec![false; self.code.len()];
        let (mut pending, mut visited, mut advanced) = (vec![0_usize], Vec::new(), Vec::new());
        loop {
            let (before, after) = (text[..at].chars().next_back(), text[at..].chars().next());
            let next = if self.backwards { before } else { after };
            while let Some(index) = pending.pop() {
                let Some(op) = self.code.get(index) else { return Ok(true) };
                if std::mem::replace(&mut is_visited[index], true) {
                    continue;
                }
                budget.spend(1)?;
                visited.push(index);
                let (list, goes_on) = match op {
                    Op::Char(wanted) => (&mut advanced, next == Some(*wanted)),
                    Op::Class(class) => (&mut advanced, next.is_some_and(|c| has(class, c))),
                    Op::Fork(by) | Op::Jump(by) => {
                        pending.push(index.wrapping_add_signed(*by));
                        (&mut pending, matches!(op, Op::Fork(_)))
                    }
                    Op::Assert(assertion) => (&mut pending, holds(*assertion, before, after)),
                    Op::Look(inside, wanted) => {
                        (&mut pending, inside.run(text, at, true, budget)? == *wanted)
                    }
                    Op::Unbounded => {
                        let cause = "a pattern has a backreference, whose cost has no limit";
                        return Err(Failure::Limit(cause.into()));
                    }
                };
                if goes_on {
                    list.push(index + 1);
                }
            }
            visited.drain(..).for_each(|index| is_visited[index] = false);
            std::mem::swap(&mut pending, &mut advanced);
            if !is_anchored {
                pending.push(0);
            }
            let Some(next) = next.filter(|_| !pending.is_empty()) else { return Ok(false) };
            at = if self.backwards { at - next.len_utf8() } else { at + next.len_utf8() };
        }
    }
}

fn has(class: &ClassUnicode, c: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|it| it.start() <= c)
}

fn holds(assertion: Assertion, before: Option<char>, after: Option<char>) -> bool {
    // ECMA-262, 22.2.2.9.3: words are ASCII.
    let is_word = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_break = |c: Option<char>| matches!(c, None | Some('\n' | '\r'));
    match assertion {
        Assertion::StartText => before.is_none(),
        Assertion::EndText | Assertion::EndTextIgnoreTrailingNewlines { .. } => after.is_none(),
        Assertion::StartLine { .. } | Assertion::StartLineOniguruma { .. } => is_break(before),
        Assertion::EndLine { .. } => is_break(after),
        Assertion::WordBoundary => is_word(before) != is_word(after),
        Assertion::NotWordBoundary => is_word(before) == is_word(after),
        Assertion::LeftWordBoundary => !is_word(before) && is_word(after),
        Assertion::RightWordBoundary => is_word(before) && !is_word(after),
        Assertion::LeftWordHalfBoundary => !is_word(before),
        Assertion::RightWordHalfBoundary => !is_word(after),
    }
}
