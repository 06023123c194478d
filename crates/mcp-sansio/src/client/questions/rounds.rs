//! The limit on how often one call may ask for input. It is there to end loops, not conversations.

use core::time::Duration;

use crate::base::{Error, Table};
use crate::client::event::CallId;

/// A round is counted in this many parts. One that is accepted at once keeps a single part, so that
/// even a loop between a server and a handler that agrees to everything has an end.
const PARTS: usize = 32;
/// An answer that takes this long has come from a person, and its round costs nothing.
const THOUGHT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Rounds {
    spent: Table<CallId, usize>,
}

impl Rounds {
    pub(super) fn spend(&mut self, call: CallId, limit: usize) -> Result<(), Error> {
        let spent = self.spent.get(call).copied().unwrap_or(0);
        self.spent.insert(call, spent + PARTS);
        if spent / PARTS < limit {
            return Ok(());
        }
        let what = "the server keeps asking for input, round after round";
        Err(Error::limit("Config::max_input_rounds", limit, what))
    }

    /// The user has answered a round's question, which `took` so long.
    pub(super) fn refund(&mut self, call: CallId, took: Duration, is_accepted: bool) {
        let parts = match (took >= THOUGHT, is_accepted) {
            (true, _) => PARTS,
            (false, true) => PARTS - 1,
            (false, false) => 0,
        };
        self.spent.get_mut(call).into_iter().for_each(|spent| *spent = spent.saturating_sub(parts));
    }

    #[inline]
    pub(super) fn forget(&mut self, call: CallId) {
        self.spent.remove(call);
    }
}
