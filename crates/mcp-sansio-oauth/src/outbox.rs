//! The machine's channels. It waits on one at a time, and meanwhile may hold one more: the store's
//! lock, or the listener. All are opened and released here, so no step can leak one.

use alloc::collections::VecDeque;

use mcp_sansio::{Channel, Instant};

use crate::Action;

#[derive(Default)]
pub(crate) struct Outbox {
    actions: VecDeque<Action>,
    opened: u64,
    awaited: Option<Channel>,
    held: Option<Channel>,
    deadline: Option<Instant>,
}

impl Outbox {
    /// Opens a channel and waits on it.
    pub(crate) fn ask(&mut self, deadline: Instant, action: impl FnOnce(Channel) -> Action) {
        self.opened += 1;
        let channel = Channel::from(self.opened);
        self.wait_on(channel, Some(deadline), action(channel));
    }

    /// Like `ask`, but the channel stays open in place of the one that is held now.
    pub(crate) fn hold(&mut self, deadline: Instant, action: impl FnOnce(Channel) -> Action) {
        self.release_all();
        self.ask(deadline, action);
        self.held = self.awaited;
    }

    /// Waits on the channel that is held.
    pub(crate) fn ask_held(
        &mut self,
        deadline: Option<Instant>,
        action: impl FnOnce(Channel) -> Action,
    ) {
        if let Some(channel) = self.held {
            self.wait_on(channel, deadline, action(channel));
        }
    }

    pub(crate) fn release_all(&mut self) {
        self.stop_waiting();
        self.actions.extend(self.held.take().map(Action::Release));
    }

    pub(crate) fn awaits(&self, channel: Channel) -> bool {
        self.awaited == Some(channel)
    }

    pub(crate) fn holds(&self, channel: Channel) -> bool {
        self.held == Some(channel)
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub(crate) fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    fn wait_on(&mut self, channel: Channel, deadline: Option<Instant>, action: Action) {
        self.stop_waiting();
        (self.awaited, self.deadline) = (Some(channel), deadline);
        self.actions.push_back(action);
    }

    fn stop_waiting(&mut self) {
        self.deadline = None;
        let done = self.awaited.take().filter(|channel| !self.holds(*channel));
        self.actions.extend(done.map(Action::Release));
    }
}
