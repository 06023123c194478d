//! What a replay yields.

use alloc::string::String;
use core::fmt;
use core::time::Duration;

use crate::client::event::Event;
use crate::client::io::Action;

/// One thing that happened in a [`Replay`](crate::Replay). It displays as one line of a timeline,
/// without its time.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) at: Duration,
    pub(super) text: String,
    pub(super) detail: Detail,
}

/// What a step holds besides its words.
#[derive(Clone, Debug)]
pub(super) enum Detail {
    None,
    Action(Action),
    Event(Event),
    Difference,
}

impl Step {
    /// When it happened, on the clock that the session was fed.
    pub fn at(&self) -> Duration {
        self.at
    }

    /// The action, if the session asked for one. `None` from a [difference](Self::is_difference) on.
    pub fn action(&self) -> Option<&Action> {
        if let Detail::Action(action) = &self.detail { Some(action) } else { None }
    }

    /// The event, if the session gave one. `None` from a [difference](Self::is_difference) on.
    pub fn event(&self) -> Option<&Event> {
        if let Detail::Event(event) = &self.detail { Some(event) } else { None }
    }

    /// Whether this step says that this release does something else here than the recorded session
    /// did. A session has at most one such step. Its later steps tell what was recorded, in words only.
    pub fn is_difference(&self) -> bool {
        matches!(self.detail, Detail::Difference)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
