//! The one source of every choice.

use std::time::Duration;

/// Bytes from a seed or a fuzzer, read as one choice after another.
///
/// Any bytes will do. Zero picks the first option, and so does every choice once the bytes are
/// spent. So put the dullest option first, and a shrunk failure will be dull wherever it can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices {
    bytes: Vec<u8>,
    position: usize,
}

impl Choices {
    /// Exactly these bytes.
    pub fn new(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), position: 0 }
    }

    /// The 40 to 150 bytes that a seed stands for.
    pub fn seeded(seed: u64) -> Self {
        let mut generator = Generator(seed);
        let length = 40 + generator.below(110);
        Self { bytes: (0..length).map(|_| generator.below(256) as u8).collect(), position: 0 }
    }

    /// The bytes that have not been used.
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.position..]
    }

    /// Whether all bytes have been used.
    pub fn is_spent(&self) -> bool {
        self.rest().is_empty()
    }

    /// The next byte.
    pub fn byte(&mut self) -> u8 {
        let byte = self.rest().first().copied();
        self.position += usize::from(byte.is_some());
        byte.unwrap_or_default()
    }

    /// A number below `bound`.
    ///
    /// # Panics
    /// Unless `bound` is from 1 to 256, which is what one byte can choose among.
    #[track_caller]
    pub fn below(&mut self, bound: usize) -> usize {
        assert!((1..=256).contains(&bound), "a choice needs 1 to 256 options, and has {bound}");
        usize::from(self.byte()) % bound
    }

    /// True one time in `odds`. It panics as [`below`](Self::below) does.
    #[track_caller]
    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    /// One of the options. It panics as [`below`](Self::below) does.
    #[track_caller]
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of these numbers of milliseconds. It panics as [`below`](Self::below) does.
    #[track_caller]
    pub fn millis(&mut self, options: &[u64]) -> Duration {
        Duration::from_millis(self.pick(options))
    }

    /// The bytes up to the next zero, as they are. This is how a fuzzer speaks for a peer.
    pub(crate) fn text(&mut self) -> Vec<u8> {
        std::iter::repeat_with(|| self.byte()).take_while(|&byte| byte != 0).collect()
    }
}

/// SplitMix64. It stretches a seed into choices, and one choice into network noise.
pub(crate) struct Generator(pub(crate) u64);

impl Generator {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (bits >> 32) as usize % bound
    }
}
