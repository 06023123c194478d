//! Reconnect accounting: how often to try again, and how long to wait first.
//!
//! The rule that ends endless reconnects: every try spends the budget, however it ends. Only the
//! owner's `refill`, for a real message or real uptime, gives it back. Connecting never does.

use core::time::Duration;

/// A listening stream or a connection that lasts this long was worth having.
pub(crate) const GOOD_UPTIME: Duration = Duration::from_secs(10);

/// The least between two tries at a listening stream, even one that greets each with a message.
pub(crate) const LISTEN_PAUSE: Duration = Duration::from_millis(250);

const FIRST_DELAY: Duration = Duration::from_millis(100);
/// Low enough that a server which dies between two tries is found out within five seconds.
const LONGEST_DELAY: Duration = Duration::from_millis(2500);

/// The tries in a row that brought nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    pub(crate) fn refill(&mut self) {
        self.spent = 0;
    }

    pub(crate) fn has_left(&self, limit: usize) -> bool {
        self.spent < limit
    }

    /// Pays for one more try and says how long to wait before it, or `None` if `limit` is reached.
    pub(crate) fn spend(&mut self, limit: usize, jitter: &mut Jitter) -> Option<Duration> {
        if self.spent >= limit {
            return None;
        }
        let grown = (0..self.spent.min(16)).fold(FIRST_DELAY, |delay, _| delay * 3 / 2);
        self.spent += 1;
        Some(jitter.stretch(grown.min(LONGEST_DELAY)))
    }
}

/// Seeded randomness (SplitMix64), so that the same inputs give the same outputs.
#[derive(Debug)]
pub(crate) struct Jitter(pub(crate) u64);

impl Jitter {
    /// Adds up to a fifth. Never less, so that a budget's span is a promise.
    fn stretch(&mut self, delay: Duration) -> Duration {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        delay + delay * ((bits >> 32) as u32 % 200) / 1000
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    fn delays(limit: usize, seed: u64) -> Vec<Duration> {
        let (mut budget, mut jitter) = (Budget::default(), Jitter(seed));
        core::iter::from_fn(|| budget.spend(limit, &mut jitter)).take(limit + 1).collect()
    }

    #[test]
    fn delays_grow_by_half_up_to_the_cap_with_at_most_a_fifth_of_jitter() {
        for seed in 0..50 {
            let delays = delays(40, seed);
            assert_eq!(delays.len(), 40);
            for (tries, delay) in delays.iter().enumerate() {
                let plain = (0.1 * 1.5f64.powi(tries as i32)).min(2.5);
                assert!(
                    (0.999..1.2).contains(&(delay.as_secs_f64() / plain)),
                    "try {tries}: {delay:?}"
                );
            }
        }
    }

    #[test]
    fn jitter_follows_the_seed_and_spreads_over_its_range() {
        assert_eq!(delays(8, 1), delays(8, 1));
        let first = (0..200).map(|seed| delays(1, seed)[0].as_millis());
        assert_eq!(first.collect::<alloc::collections::BTreeSet<_>>().len(), 20);
    }

    #[test]
    fn a_refill_starts_over() {
        let (mut budget, mut jitter) = (Budget::default(), Jitter(0));
        assert!(budget.spend(1, &mut jitter).is_some());
        assert_eq!(budget.spend(1, &mut jitter), None);
        budget.refill();
        assert!(budget.spend(1, &mut jitter).is_some_and(|delay| delay < FIRST_DELAY * 2));
    }
}
