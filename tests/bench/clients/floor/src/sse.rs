//! Finds `data` lines, and copies only those that a chunk cuts.

use bench_harness::canned::{self, EventCheck};
use bench_harness::{Job, Meter, Outcome};

pub(crate) fn measure(job: &Job, data_bytes: usize) -> Outcome {
    let input = canned::event_stream(data_bytes);
    Meter::around(job, |count| (0..count).try_for_each(|_| decode(&input, data_bytes)))
}

fn decode(input: &[u8], data_bytes: usize) -> Outcome {
    let mut check = EventCheck::new(data_bytes);
    let mut cut = Vec::new();
    for chunk in input.chunks(canned::CHUNK_BYTES) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            let mut line = &chunk[start..end];
            if !cut.is_empty() {
                cut.extend_from_slice(line);
                line = &cut;
            }
            if let Some(data) = line.strip_prefix(b"data: ") {
                check.see(data);
            }
            cut.clear();
            start = end + 1;
        }
        cut.extend_from_slice(&chunk[start..]);
    }
    check.finish()
}
