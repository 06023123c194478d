//! The client's decoder of HTTP/1.1 responses, against itself with the bytes cut in other places.
//!
//! The first four bytes are the lengths of the pieces, in turn. The next three stretch a part of the
//! stream, so that a short input can reach the decoder's limits. The rest is the stream.
#![no_main]

#[expect(dead_code, reason = "a socket's errors are no part of the stream")]
#[path = "../../crates/mcp-sansio-client/src/http/response.rs"]
mod response;

use std::time::Duration;

use mcp_sansio::{Channel, Input};

use crate::response::Decoder;

/// The longest head, as it is gathered in a buffer that doubles, copied, and reported.
const MAX_HEAP: u64 = 6 * (128 << 10);

#[derive(Debug, Default, PartialEq)]
struct Reading {
    head: Option<Input>,
    body: Vec<u8>,
    /// If it passes for a whole response once the connection is closed: whether its end was known
    /// before that, and how long the connection could have been kept.
    whole: Option<(bool, Option<Duration>)>,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((lengths, rest)) = bytes.split_first_chunk::<4>() else { return };
    let Some((&part, seed)) = rest.split_first_chunk::<3>() else { return };
    let stream = stretch(seed, part);
    let scale = 1 + stream.len() / 512;
    let lengths = lengths.map(|length| (usize::from(length % 32) + 1) * scale);

    let expected = read(&stream, &[usize::MAX]);
    assert_eq!(read(&stream, &lengths), expected);

    // A body whose end is known never passes for whole without its last bytes.
    if let Some((true, _)) = expected.whole {
        let cut = read(&stream[..stream.len().saturating_sub(lengths[0])], &lengths);
        assert!(cut.whole.is_none() || cut.body == expected.body, "{cut:?} is cut");
    }

    let heap = allocation_counter::measure(|| _ = decode(&stream, &lengths, drop)).bytes_max;
    assert!(heap <= MAX_HEAP, "{heap} bytes were held at once");
});

/// Repeats a part of the stream, up to 1 MiB. Most values of `power` leave it as it is.
fn stretch(stream: &[u8], [start, length, power]: [u8; 3]) -> Vec<u8> {
    let (before, rest) = stream.split_at(stream.len().min(start.into()));
    let (part, after) = rest.split_at(rest.len().min(usize::from(length % 8) + 1));
    let times = 1 << power.saturating_sub(u8::MAX - 17);
    [before, &part.repeat(times), after].concat()
}

fn read(stream: &[u8], lengths: &[usize]) -> Reading {
    let mut reading = Reading::default();
    let outcome = decode(stream, lengths, |input| match input.bytes() {
        Some(bytes) => {
            assert!(reading.head.is_some(), "the body came before the head");
            reading.body.extend_from_slice(bytes);
        }
        None => assert_eq!(reading.head.replace(input), None),
    });
    let decoder = outcome.ok().filter(|decoder| decoder.close().is_ok());
    Reading { whole: decoder.map(|it| (it.is_done(), it.reusable_for())), ..reading }
}

fn decode(
    mut stream: &[u8],
    lengths: &[usize],
    mut take: impl FnMut(Input),
) -> Result<Decoder, String> {
    let (mut decoder, mut inputs) = (Decoder::new(Channel::from(1)), Vec::new());
    let mut lengths = lengths.iter().cycle();
    while let Some(&length) = lengths.next().filter(|_| !stream.is_empty()) {
        let piece;
        (piece, stream) = stream.split_at(length.min(stream.len()));
        let outcome = decoder.feed(piece, &mut inputs);
        inputs.drain(..).for_each(&mut take);
        outcome?;
    }
    Ok(decoder)
}
