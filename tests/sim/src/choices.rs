//! The one source of every choice: bytes, in which zero always picks the dullest option.

use std::time::Duration;

pub(crate) struct Choices<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Choices<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub(crate) fn position(&self) -> usize {
        self.position
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.position == self.bytes.len()
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.take(1).first().copied().unwrap_or_default()
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) % bound
    }

    pub(crate) fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub(crate) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub(crate) fn millis(&mut self, options: &[u64]) -> Duration {
        Duration::from_millis(self.pick(options))
    }

    /// The bytes up to the next zero, as they are. This is how a fuzzer speaks for a peer.
    pub(crate) fn text(&mut self) -> &'a [u8] {
        let rest = &self.bytes[self.position..];
        let text = self.take(rest.iter().position(|&byte| byte == 0).unwrap_or(rest.len()));
        self.byte();
        text
    }

    fn take(&mut self, count: usize) -> &'a [u8] {
        let start = self.position;
        self.position = self.bytes.len().min(start + count);
        &self.bytes[start..self.position]
    }
}

/// SplitMix64. It stretches a seed into a script, and one byte of a script into network noise.
pub(crate) struct Generator(pub(crate) u64);

impl Generator {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (bits >> 32) as usize % bound
    }
}
