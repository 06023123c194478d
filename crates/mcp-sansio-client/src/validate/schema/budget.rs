//! The work that is left. A step is about as much as applying one keyword to one small value.

use super::failure::Failure;

const BYTES_PER_STEP: usize = 16;
const STEPS_BETWEEN_LOOKS: usize = 4096;

pub(super) struct Budget<'a> {
    task: &'static str,
    limit: usize,
    spent: usize,
    next_look: usize,
    is_late: &'a dyn Fn() -> bool,
}

impl<'a> Budget<'a> {
    pub(super) fn new(task: &'static str, limit: usize, is_late: &'a dyn Fn() -> bool) -> Self {
        Self { task, limit, spent: 0, next_look: STEPS_BETWEEN_LOOKS, is_late }
    }

    pub(super) fn spent(&self) -> usize {
        self.spent
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Failure> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent > self.limit {
            let Self { task, limit, .. } = self;
            return Err(Failure::Limit(format!(
                "{task} takes more than the limit of {limit} steps"
            )));
        }
        if self.spent >= self.next_look {
            self.next_look = self.spent + STEPS_BETWEEN_LOOKS;
            if (self.is_late)() {
                return Err(Failure::Late);
            }
        }
        Ok(())
    }

    /// Pays for hashing, comparing or copying this many bytes.
    pub(super) fn read(&mut self, bytes: usize) -> Result<(), Failure> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }
}
