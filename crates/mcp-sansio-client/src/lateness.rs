//! Reading what has arrived before judging a deadline.
//!
//! A process that was stopped finds its deadlines passed, with answers unread that came in time.
//! Reading those takes a look at the poller, and perhaps the help of other threads. So a deadline
//! that is found overdue is put off by as long again, which is nothing if it was found on time.

use std::time::Duration;

use mcp_sansio::Instant;

const LONGEST_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Lateness {
    #[default]
    OnTime,
    /// A deadline has passed, and there is only reading until then.
    Reading(Instant),
    /// Deadlines are judged now.
    Judging,
}

impl Lateness {
    /// Before each round of reading. `has_looked` says that it will find all that has arrived.
    pub(crate) fn advance(&mut self, now: Instant, has_looked: bool) {
        *self = match *self {
            Self::Reading(until) if has_looked && until <= now => Self::Judging,
            Self::Judging => Self::OnTime,
            same => same,
        };
    }

    pub(crate) fn may_judge(self) -> bool {
        self == Self::Judging
    }

    /// When to take a turn for the sake of `deadline`.
    pub(crate) fn alarm(&mut self, now: Instant, deadline: Option<Instant>) -> Option<Instant> {
        let Some(passed) = deadline.filter(|&deadline| deadline <= now) else {
            *self = Self::OnTime;
            return deadline;
        };
        let until = match *self {
            Self::Reading(until) => until,
            _ => now + LONGEST_DELAY.min(now - passed),
        };
        *self = Self::Reading(until);
        Some(until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: u64) -> Instant {
        Instant::ZERO + Duration::from_millis(millis)
    }

    #[test]
    fn a_deadline_is_put_off_by_as_long_as_it_was_missed_and_only_once() {
        for (found, judged) in [(100, 100), (130, 160), (9000, 9250)] {
            let mut lateness = Lateness::default();
            assert_eq!(lateness.alarm(at(found), Some(at(100))), Some(at(judged)));
            assert_eq!(lateness.alarm(at(found + 5), Some(at(100))), Some(at(judged)));
        }
    }

    #[test]
    fn only_a_round_that_has_looked_judges() {
        let mut lateness = Lateness::Reading(at(50));
        let rounds = [(49, true), (60, false), (61, true), (62, true)].map(|(now, has_looked)| {
            lateness.advance(at(now), has_looked);
            lateness.may_judge()
        });
        assert_eq!(rounds, [false, false, true, false]);
    }
}
