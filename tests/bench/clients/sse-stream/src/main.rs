//! The decoding workloads through sse-stream, with its default features.

use std::convert::Infallible;

use bench_harness::canned::{self, EventCheck};
use bench_harness::{Job, Meter, Outcome, Work};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use sse_stream::SseByteStream;

fn main() -> Outcome {
    let job = Job::from_args()?;
    let Work::Decode(data_bytes) = job.work else { return Err("this only decodes".into()) };
    let input = Bytes::from(canned::event_stream(data_bytes));
    Meter::around(&job, |count| (0..count).try_for_each(|_| decode(&input, data_bytes)))
}

fn decode(input: &Bytes, data_bytes: usize) -> Outcome {
    let chunks = input.chunks(canned::CHUNK_BYTES).map(|chunk| input.slice_ref(chunk));
    let mut events = SseByteStream::new(stream::iter(chunks.map(Ok::<_, Infallible>)));
    let mut check = EventCheck::new(data_bytes);
    // All of the input is at hand, so the stream never waits and needs no executor.
    while let Some(event) = events.next().now_or_never().flatten() {
        check.see(event?.data.unwrap_or_default().as_bytes());
    }
    check.finish()
}
