//! Newline framing, as on stdio.

use bytes::{Buf, Bytes};

use super::frame::{Frame, FrameBuffer};

/// Cuts a byte stream at each LF. A CR before it stays, as white space after the JSON.
#[derive(Debug)]
pub(crate) struct Lines {
    line: FrameBuffer,
}

impl Lines {
    pub(crate) fn new(limit: usize) -> Self {
        Self { line: FrameBuffer::new(limit) }
    }

    #[inline]
    pub(crate) fn next(&mut self, input: &mut Bytes) -> Option<Frame> {
        let end = memchr::memchr(b'\n', input);
        if let Some(overflow) = self.line.push(input.split_to(end.unwrap_or(input.len()))) {
            return Some(overflow);
        }
        end?;
        input.advance(1);
        Some(self.line.finish())
    }

    /// What has come of the next line.
    #[inline]
    pub(crate) fn unfinished(&self) -> &[u8] {
        self.line.as_bytes()
    }

    /// The last line, when the stream ends without a newline.
    pub(crate) fn finish(&mut self) -> Frame {
        self.line.finish()
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn frames(chunks: impl Iterator<Item = Vec<u8>>, limit: usize) -> Vec<Frame> {
        let mut lines = Lines::new(limit);
        let mut frames = Vec::new();
        for mut chunk in chunks.map(Bytes::from) {
            frames.extend(core::iter::from_fn(|| lines.next(&mut chunk)));
        }
        frames.push(lines.finish());
        frames
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_cuts_give_the_lines_of_a_plain_split(
            chunks in prop::collection::vec(prop::collection::vec(prop::sample::select(&b"ab\r\n\xff"[..]), 0..9), 0..12),
            limit in 1..12usize,
        ) {
            let expected: Vec<Frame> = chunks
                .concat()
                .split(|&byte| byte == b'\n')
                .map(Bytes::copy_from_slice)
                .flat_map(|line| match line.len() > limit {
                    true => alloc::vec![Frame::Overflow(line.slice(..limit)), Frame::Skipped([line.slice(..limit), line].into())],
                    false => alloc::vec![Frame::Whole(line)],
                })
                .collect();
            prop_assert_eq!(frames(chunks.into_iter(), limit), expected);
        }
    }
}
