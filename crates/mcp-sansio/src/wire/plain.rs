//! A short cut for the message that is nearly all of the traffic: a sound result, laid out as the
//! official SDKs lay it out. Anything else is left to `envelope`, which would read this one alike.

use bytes::Bytes;

use super::envelope::{Outcome, Reply, Response, scan_result};
use super::flaws::Flaw;
use super::id::RequestId;
use crate::base::scan::Scanner;
use crate::base::{Json, scan};

pub(super) fn read(text: &Bytes, max_depth: usize) -> Option<Response> {
    let (id, result) = id_first(text).or_else(|| id_last(text))?;
    let mut scanner = Scanner::checking(result);
    let (whole, is_unusual) = scan_result(&mut scanner)?;
    let is_plain = matches!(id, [b'1'..=b'9', ..])
        && id.len() <= 18
        && whole == (0..result.len())
        && result.starts_with(b"{\"")
        && scanner.deepest < max_depth
        && !scanner.misspelt
        && Flaw::in_strings(result).is_none();
    let id = Some(RequestId::Number(scan::integer(id).filter(|_| is_plain)?.try_into().ok()?));
    let outcome = Outcome::Result(Reply { json: Json(text.slice_ref(result)), is_unusual });
    Some(Response { id, outcome, repair: None })
}

fn id_first(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = text.strip_prefix(br#"{"jsonrpc":"2.0","id":"#)?.strip_suffix(b"}")?;
    let (id, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    Some((id, rest.strip_prefix(br#","result":"#)?))
}

/// The TypeScript SDK's order.
fn id_last(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = text.strip_prefix(br#"{"result":"#)?.strip_suffix(b"}")?;
    let (rest, id) = rest.split_at(rest.iter().rposition(|byte| !byte.is_ascii_digit())? + 1);
    Some((id, rest.strip_suffix(br#","jsonrpc":"2.0","id":"#)?))
}

#[cfg(test)]
mod tests {
    use alloc::format;
    use alloc::string::String;
    use alloc::vec::Vec;

    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::wire::Message;
    use crate::wire::envelope::parse_any;

    const RESULTS: &[&str] = &[
        r#"{"content":[{"type":"text","text":"a\n\u00e9é"}],"isError":false}"#,
        r#"{"resultType":"input_required","a":[[1.5,null]]}"#,
        r#"{"a":1,"resultType":"complete"}"#,
    ];
    const SPLINTERS: &[&[u8]] =
        &[b"", b" ", b"0", b"{", b"}", b"[", b"\"", b",", b"\\", b"\xFF", b"\n", b"},\"error\":{"];

    fn layouts(id: &str, result: &str) -> [String; 2] {
        [
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
            format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{id}}}"#),
        ]
    }

    #[test]
    fn both_layouts_take_the_short_cut() {
        for text in RESULTS.iter().flat_map(|result| layouts("70", result)) {
            assert_eq!(read(&text.into(), 128).and_then(|response| response.number()), Some(70));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4096, ..Default::default() })]

        #[test]
        fn what_it_takes_is_read_as_the_long_way_reads_it(
            id in select(&["1", "907", "0", "07", "9223372036854775808", "99999999999999999999"][..]),
            result in select([RESULTS, &["{}", "{ }", "[1]", "null"]].concat()),
            layout in 0..2_usize,
            damage in prop::collection::vec((any::<Index>(), 0..2_usize, select(SPLINTERS)), 0..3),
            max_depth in 1..6_usize,
        ) {
            let mut text = layouts(id, result)[layout].clone().into_bytes();
            for (place, length, splinter) in damage {
                let at = place.index(text.len());
                text.splice(at..at + length, splinter.iter().copied());
            }
            let text = Bytes::from(text);
            if let Some(response) = read(&text, max_depth) {
                let mut messages = Vec::new();
                let rest = parse_any(&text, max_depth, &mut |message| messages.push(message));
                prop_assert_eq!(format!("{messages:?}"), format!("{:?}", [Message::Response(response)]));
                prop_assert!(rest.is_empty());
            }
        }
    }
}
