//! The machine's channels. It waits on one at a time, and meanwhile may hold the store's lock and
//! the listener. All are opened and released here, so no step can leak one.

use alloc::collections::VecDeque;

use mcp_sansio::{Channel, Instant};

use crate::OAuthAction;

#[derive(Default)]
pub(crate) struct Outbox {
    actions: VecDeque<OAuthAction>,
    opened: u64,
    awaited: Option<Channel>,
    lock: Option<Channel>,
    listener: Option<Channel>,
    deadline: Option<Instant>,
}

impl Outbox {
    /// Opens a channel and waits on it.
    pub(crate) fn ask(&mut self, deadline: Instant, action: impl FnOnce(Channel) -> OAuthAction) {
        self.opened += 1;
        let channel = Channel::from(self.opened);
        self.wait_on(channel, Some(deadline), action(channel));
    }

    /// Asks for the lock, in place of one that is held now.
    pub(crate) fn lock(&mut self, deadline: Instant) {
        self.unlock();
        self.ask(deadline, OAuthAction::Lock);
        self.lock = self.awaited;
    }

    /// Like `ask`, but the channel stays open as the listener, and is the only one.
    pub(crate) fn listen(
        &mut self,
        deadline: Instant,
        action: impl FnOnce(Channel) -> OAuthAction,
    ) {
        self.release_all();
        self.ask(deadline, action);
        self.listener = self.awaited;
    }

    /// Waits on the channel of the lock.
    pub(crate) fn ask_lock(
        &mut self,
        deadline: Instant,
        action: impl FnOnce(Channel) -> OAuthAction,
    ) {
        if let Some(channel) = self.lock {
            self.wait_on(channel, Some(deadline), action(channel));
        }
    }

    /// Waits on the listener, for as long as a person takes.
    pub(crate) fn ask_listener(&mut self, action: impl FnOnce(Channel) -> OAuthAction) {
        if let Some(channel) = self.listener {
            self.wait_on(channel, None, action(channel));
        }
    }

    pub(crate) fn unlock(&mut self) {
        self.stop_waiting();
        self.actions.extend(self.lock.take().map(OAuthAction::Release));
    }

    pub(crate) fn release_all(&mut self) {
        self.unlock();
        self.actions.extend(self.listener.take().map(OAuthAction::Release));
    }

    pub(crate) fn awaits(&self, channel: Channel) -> bool {
        self.awaited == Some(channel)
    }

    pub(crate) fn holds(&self, channel: Channel) -> bool {
        [self.lock, self.listener].contains(&Some(channel))
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub(crate) fn poll(&mut self) -> Option<OAuthAction> {
        self.actions.pop_front()
    }

    fn wait_on(&mut self, channel: Channel, deadline: Option<Instant>, action: OAuthAction) {
        self.stop_waiting();
        (self.awaited, self.deadline) = (Some(channel), deadline);
        self.actions.push_back(action);
    }

    fn stop_waiting(&mut self) {
        self.deadline = None;
        let done = self.awaited.take().filter(|channel| !self.holds(*channel));
        self.actions.extend(done.map(OAuthAction::Release));
    }
}
