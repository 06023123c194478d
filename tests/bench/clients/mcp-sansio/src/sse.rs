//! The core's SSE decoder by itself.

use bench_harness::canned::{self, EventCheck};
use bench_harness::{Job, Meter, Outcome};
use bytes::Bytes;
use mcp_sansio::codec::SseDecoder;

pub(crate) fn measure(job: &Job, data_bytes: usize) -> Outcome {
    let input = Bytes::from(canned::event_stream(data_bytes));
    Meter::around(job, |count| (0..count).try_for_each(|_| decode(&input, data_bytes)))
}

fn decode(input: &Bytes, data_bytes: usize) -> Outcome {
    let mut decoder = SseDecoder::new(64 << 20);
    let mut check = EventCheck::new(data_bytes);
    for mut chunk in input.chunks(canned::CHUNK_BYTES).map(|chunk| input.slice_ref(chunk)) {
        while let Some(event) = decoder.decode(&mut chunk) {
            check.see(event?.data());
        }
    }
    check.finish()
}
