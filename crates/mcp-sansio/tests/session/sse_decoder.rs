//! The public SSE decoder, against the rules of the WHATWG standard.

use bytes::Bytes;
use proptest::prelude::*;

use crate::properties::{cut, seeded};
use mcp_sansio::codec::SseDecoder;

use crate::world::*;

/// Each event as `name|data|last id`, or `too large`.
fn decode(chunks: Vec<Bytes>, limit: usize) -> (Vec<String>, Option<Duration>) {
    let mut decoder = SseDecoder::new(limit);
    let mut events = Vec::new();
    for mut chunk in chunks {
        while let Some(event) = decoder.decode(&mut chunk) {
            let parts = event
                .map(|event| [event.name(), event.data(), decoder.last_event_id()].join(&b'|'));
            events.push(
                parts.map_or("too large".into(), |parts| String::from_utf8_lossy(&parts).into()),
            );
        }
        assert!(chunk.is_empty());
    }
    (events, decoder.retry())
}

#[test]
fn the_rules() {
    let cases: [(&str, &[&str]); 11] = [
        ("data: a\ndata:b\n\n", &["message|a\nb|"]),
        ("data: a\r\rdata: b\r\n\r\ndata: c\n\r", &["message|a|", "message|b|", "message|c|"]),
        ("\u{feff}data: a\n\n\u{feff}data: b\n\n", &["message|a|"]),
        (": note\ndata:  two: spaces\n\n", &["message| two: spaces|"]),
        ("data\n\ndata\ndata\n\n", &["message||", "message|\n|"]),
        ("event: x\n\ndata: a\n\nevent: y\ndata: b\n\n", &["message|a|", "y|b|"]),
        (
            "id: 1\n\ndata: a\n\nid: 2\0\ndata: b\n\nid\ndata: c\n\n",
            &["message|a|1", "message|b|1", "message|c|"],
        ),
        ("Data: a\ndatum: b\ndata : c\nretrying: d\n\n", &[]),
        ("data: unclosed\n", &[]),
        ("data: 0123456789abcdefg\ndata: more\n\ndata: a\n\n", &["too large", "message|a|"]),
        (
            ": a comment may be of any length at all\ndata: 0123456789abcdef\n\n",
            &["message|0123456789abcdef|"],
        ),
    ];
    for (stream, expected) in cases {
        assert_eq!(decode(vec![stream.into()], 16).0, expected, "{stream:?}");
    }
}

#[test]
fn retry_takes_only_digits() {
    assert_eq!(
        decode(vec!["retry: 500\nretry: 1.5\nretry: -1\nretry:\n".into()], 16).1,
        Some(ms(500))
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_cuts_give_the_same_events(
        tokens in prop::collection::vec(prop::sample::select(&["data", "event", "id", "retry", ":", ": ", "\n", "\n", "\r", "\r\n", "7", "é", "\0", "\u{feff}"][..]), 0..60),
        cuts in prop::collection::vec(1..6usize, 1..9),
        limit in 1..30usize,
    ) {
        let stream = tokens.concat();
        prop_assert_eq!(decode(cut(&stream, &cuts), limit), decode(vec![stream.clone().into()], limit));
    }

    #[test]
    fn events_that_come_whole_are_read_as_those_that_come_byte_by_byte(
        lines in prop::collection::vec((
            prop::sample::select(&["", "", "", "data: a", "data: ", "data:  b", "data:c", "id: 1", "id: 2\0", "id: ", "event: e", "event: message", ": no"][..]),
            prop::sample::select(&["\n", "\n", "\r\n", "\r"][..]),
        ), 0..40),
        size in 1..200usize,
        limit in 1..60usize,
    ) {
        let stream: String = lines.into_iter().flat_map(<[&str; 2]>::from).collect();
        prop_assert_eq!(decode(cut(&stream, &[size]), limit), decode(cut(&stream, &[1]), limit));
    }
}
