//! Before 2026-07-28: the one stream on which a server sends what belongs to no request (2025-11-25,
//! Transports, "Listening for Messages from the Server").

use crate::base::Error;
use crate::client::event::Change;
use crate::client::report::Listening;

#[derive(Default)]
pub(super) enum SharedStream {
    /// There is no connection, or its revision has no such stream.
    #[default]
    None,
    Opening,
    /// Its first try has failed. No subscriber is kept waiting for the others.
    Retrying,
    Up,
    /// With whether the server has refused it outright.
    Down(Error, bool),
}

/// What news of the stream means for its subscribers.
pub(super) enum Consequence {
    None,
    /// Those who wait for the stream can go on, and those who have it hear this.
    Settled(Option<Change>),
    /// The session may be dead. If the stream was refused, subscribing anew finds that out.
    Doubt {
        was_refused: bool,
    },
}

impl SharedStream {
    pub(super) fn take_news(&mut self, news: Listening) -> Consequence {
        let change;
        (*self, change) = match (news, &*self) {
            (_, Self::None) | (Listening::Up, Self::Up) => return Consequence::None,
            (Listening::Retrying, Self::Opening) => (Self::Retrying, None),
            (Listening::Retrying, _) => return Consequence::None,
            (Listening::Up | Listening::Back, _) => (Self::Up, Some(Change::Missed)),
            (Listening::Disrupted { refused }, _) => {
                return Consequence::Doubt { was_refused: refused };
            }
            (Listening::Down { error, refused }, _) => {
                (Self::Down(error.clone(), refused), Some(Change::Interrupted(error)))
            }
        };
        Consequence::Settled(change)
    }

    /// Says whether a stream that is down is to be asked for again. One that was refused is worth
    /// that only for a subscriber, and never after a 405, which says that there is none.
    pub(super) fn reopen(&mut self, has_subscriber: bool) -> bool {
        let is_worth_it = matches!(self, Self::Down(error, refused) if !*refused || has_subscriber && error.status() != Some(405));
        if is_worth_it {
            *self = Self::Opening;
        }
        is_worth_it
    }
}
