//! The names nearest to a mistyped one.

use crate::escape;
use crate::failure::Failure;

const MAX_SUGGESTED: usize = 3;
const MAX_LISTED: usize = 12;
const NEAR: f64 = 0.8;
/// Comparing costs the product of the lengths, and a server chooses one of them.
const MAX_COMPARED_CHARS: usize = 128;

/// The failure for a `kind` of thing, such as a tool, that `owner` has none of by that name.
pub(crate) fn unknown<'a>(
    owner: &str,
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Failure {
    let known: Vec<&str> = known.into_iter().collect();
    let hint = match nearest(name, &known).as_slice() {
        [] if known.is_empty() => format!("it has no {kind}s"),
        [] => format!("its {kind}s are: {}", list(&known)),
        near => format!("did you mean {}?", escape::line(&near.join(" or "))),
    };
    Failure::usage(format!("{owner} has no {kind} {name:?}")).hint(hint)
}

/// The first few names, and how many more there are.
pub(crate) fn list(names: &[&str]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MAX_LISTED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    escape::line(&shown.join(", ")) + &more
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Vec<&'a str> {
    let typed = letters(name);
    let scored = known.iter().map(|&name| (likeness(&typed, &letters(name)), name));
    let mut near: Vec<_> = scored.filter(|&(score, _)| score >= NEAR).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().take(MAX_SUGGESTED).map(|(_, name)| name).collect()
}

/// `get-sum`, `get_sum` and `getSum` are the same name to a person.
fn letters(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric()).take(MAX_COMPARED_CHARS);
    letters.flat_map(char::to_lowercase).collect()
}

fn likeness(typed: &str, known: &str) -> f64 {
    let is_part = typed.len() >= 3 && known.contains(typed);
    strsim::jaro(typed, known).max(if is_part { NEAR } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_spellings_and_parts_find_their_name() {
        let known = ["echo", "get-sum", "get-tiny-image", "list_directory"];
        for (typed, meant) in
            [("ecoh", "echo"), ("getSum", "get-sum"), ("image", "get-tiny-image"), ("ECHO", "echo")]
        {
            assert_eq!(nearest(typed, &known), [meant]);
        }
        assert_eq!(nearest("zebra", &known), [""; 0]);
    }

    #[test]
    fn a_long_list_is_cut() {
        assert!(list(&["a"; 100]).ends_with("a, a and 88 more"));
    }
}
