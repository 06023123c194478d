//! `SseDecoder` against the WHATWG rules, written down plainly for a stream that is all at hand.
//!
//! The first eight bytes are the lengths of the chunks, in turn. The rest is the stream.
#![no_main]

use std::time::Duration;

use bytes::Bytes;
use mcp_sansio::codec::SseDecoder;

#[derive(Debug, Default, PartialEq)]
struct Reading {
    /// Each event's type, data and last event id.
    events: Vec<[String; 3]>,
    last_event_id: String,
    retry: Option<Duration>,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((lengths, stream)) = bytes.split_first_chunk::<8>() else { return };
    let chunked = lengths.map(|length| usize::from(length % 32) + 1);
    let expected = by_the_standard(stream);
    assert_eq!(decode(stream, &[usize::MAX], usize::MAX), (by_the_standard(stream), 0));
    assert_eq!(decode(stream, &chunked, usize::MAX), (by_the_standard(stream), 0));

    // With a limit, an event is either refused aloud or comes as it would without one.
    let limit = usize::from(lengths[0]);
    let (limited, refusals) = decode(stream, &chunked, limit);
    assert!(refusals > 0 || limited == expected, "{limited:?} differs in silence");
    let mut all = expected.events.iter();
    for [_, data, _] in &limited.events {
        assert!(data.chars().count() <= limit, "{data:?} is past the limit");
        assert!(all.any(|[_, whole, _]| whole == data), "{data:?} is made up or cut");
    }
});

/// Also counts the events that were refused.
fn decode(stream: &[u8], lengths: &[usize], limit: usize) -> (Reading, usize) {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (mut decoder, mut events, mut refusals) = (SseDecoder::new(limit), Vec::new(), 0);
    let (mut rest, mut lengths) = (Bytes::copy_from_slice(stream), lengths.iter().cycle());
    while let Some(&length) = lengths.next().filter(|_| !rest.is_empty()) {
        let mut chunk = rest.split_to(length.min(rest.len()));
        while let Some(event) = decoder.decode(&mut chunk) {
            match event {
                Ok(event) => {
                    events.push([event.name(), event.data(), decoder.last_event_id()].map(text))
                }
                Err(_) => refusals += 1,
            }
        }
        assert!(chunk.is_empty(), "the chunk is not used up");
    }
    let last_event_id = text(decoder.last_event_id());
    (Reading { events, last_event_id, retry: decoder.retry() }, refusals)
}

fn by_the_standard(stream: &[u8]) -> Reading {
    let text = String::from_utf8_lossy(stream);
    let text =
        text.strip_prefix('\u{feff}').unwrap_or(&text).replace("\r\n", "\n").replace('\r', "\n");
    let mut reading = Reading::default();
    let (mut name, mut data, mut id) = ("", Vec::new(), "");
    // A last line that nothing ends is dropped.
    for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            _ if line.is_empty() => {
                reading.last_event_id = id.into();
                if !data.is_empty() {
                    let name = if name.is_empty() { "message" } else { name };
                    reading.events.push([name.into(), data.join("\n"), id.into()]);
                }
                (name, data) = ("", Vec::new());
            }
            "event" => name = value,
            "data" => data.push(value),
            "id" if !value.contains('\0') => id = value,
            "retry" if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) => {
                reading.retry = Some(Duration::from_millis(value.parse().unwrap_or(u64::MAX)));
            }
            _ => {}
        }
    }
    reading
}
