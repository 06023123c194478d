//! Before 2026-07-28: the one stream that all subscriptions share.

use alloc::vec::Vec;

use super::Stage;
use crate::session::Session;
use crate::session::health::Doubt;
use crate::transport::Listening;
use crate::{CallId, Change, Error, ErrorKind, Event};

/// The stream on which a legacy server sends what belongs to no request.
pub(super) enum SharedStream {
    None,
    Opening,
    /// Its first try has failed. No subscriber is kept waiting for the others.
    Retrying,
    Up,
    /// With whether the server has refused it outright.
    Down(Error, bool),
}

impl Session {
    pub(super) fn finish_legacy_subscription(&mut self, id: CallId) {
        if !self
            .subscriptions
            .all
            .get(id.0)
            .is_some_and(|it| it.stage == Stage::Requesting && it.calls.is_empty())
        {
            return;
        }
        match &self.subscriptions.shared {
            SharedStream::None | SharedStream::Opening => {}
            SharedStream::Retrying => self.go_live(id, None),
            SharedStream::Up => self.go_live(id, Some(Change::Missed)),
            SharedStream::Down(error, _) => {
                let change = Change::Interrupted(error.clone());
                self.go_live(id, None);
                self.events.push(Event::Changed(id, change));
            }
        }
    }

    /// A stream that was refused is asked for again only for a subscriber, and never after a 405.
    pub(super) fn reopen_shared_stream(&mut self) {
        if let SharedStream::Down(error, refused) = &self.subscriptions.shared
            && (!refused || self.subscriptions.len() > 0 && error.status() != Some(405))
        {
            self.subscriptions.shared = SharedStream::Opening;
            self.transport.listen();
        }
    }

    pub(in crate::session) fn take_listening_news(&mut self, news: Listening) {
        let (shared, change) = match (news, &self.subscriptions.shared) {
            (_, SharedStream::None) => return,
            (Listening::Up, SharedStream::Up) => return,
            (Listening::Retrying, SharedStream::Opening) => (SharedStream::Retrying, None),
            (Listening::Retrying, _) => return,
            (Listening::Up | Listening::Back, _) => (SharedStream::Up, Some(Change::Missed)),
            (Listening::Shaken { refused }, _) => {
                if self.transport.is_stateful() {
                    self.doubt(self.transport.link(), Doubt::Refusal);
                }
                // Setting them up anew checks the session, and replaces it if it is dead.
                let error =
                    Error::new(ErrorKind::ConnectionClosed, "the notification stream was refused");
                let affected = if refused { self.subscriptions.live() } else { Vec::new() };
                return affected
                    .into_iter()
                    .for_each(|id| self.lose_subscription(id, error.clone()));
            }
            (Listening::Down { error, refused }, _) => {
                (SharedStream::Down(error.clone(), refused), Some(Change::Interrupted(error)))
            }
        };
        self.subscriptions.shared = shared;
        if let Some(change) = change {
            self.subscriptions
                .live()
                .into_iter()
                .for_each(|id| self.events.push(Event::Changed(id, change.clone())));
        }
        self.subscriptions
            .select(|_| true)
            .into_iter()
            .for_each(|id| self.finish_legacy_subscription(id));
    }
}
