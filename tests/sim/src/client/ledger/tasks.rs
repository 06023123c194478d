//! The cancellations that tasks are owed which came too late for their calls.

use std::time::Duration;

use mcp_sansio::ErrorKind::{Cancelled, Timeout};

use super::{Ledger, Tag, require};

const PROMPTLY: Duration = Duration::from_secs(1);

impl Ledger<'_> {
    /// The client has been given the response that makes a call a task.
    pub(crate) fn task_made(&mut self, tag: Tag, task: usize) {
        let call = &self.calls[tag];
        let is_given_up = matches!(&call.outcome, Some(Err(error)) if matches!(error.kind(), Timeout | Cancelled));
        if is_given_up && !call.has_lost_its_session {
            self.orphans.entry(task.to_string()).or_insert(Some(self.now));
        }
    }

    pub(crate) fn task_cancelled(&mut self, task: &str) {
        self.orphans.insert(task.into(), None);
    }

    /// The session that made them is gone, or may be out of reach for want of a credential.
    pub(crate) fn forget_tasks(&mut self) {
        self.orphans.clear();
        self.calls.iter_mut().for_each(|call| call.has_lost_its_session = true);
    }

    pub(super) fn check_tasks(&mut self) {
        let late = self.orphans.values().flatten().any(|&since| self.now - since > PROMPTLY);
        require!(self, LeavesNoTask, !late || self.forged, "{:?} run on", self.orphans.keys());
    }
}
