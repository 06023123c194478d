//! The session: handshake, calls, deadlines and recovery.
#![allow(unused_variables)]

use crate::*;

/// An MCP client as a pure state machine.
#[derive(Debug)]
pub struct Session {
    state: State,
}

impl Session {
    /// A session that does nothing until it is asked to.
    pub fn new(config: Config) -> Self {
        Self { state: State::Idle }
    }
    /// Connects, unless connected. The call's result decodes as `model::ServerInfo`.
    pub fn connect(&mut self, now: Instant) -> CallId {
        CallId(0)
    }
    /// Starts a call, connecting first if need be.
    pub fn request<T>(&mut self, now: Instant, request: Request<T>) -> CallId {
        CallId(0)
    }
    /// Subscribes. The call ends once the subscription works; `cancel` with the same id ends that.
    pub fn subscribe(&mut self, now: Instant, interest: Interest) -> CallId {
        CallId(0)
    }
    /// Ends a call with `ErrorKind::Cancelled`, or ends a subscription.
    pub fn cancel(&mut self, now: Instant, call: CallId) {}
    /// Answers a question.
    pub fn answer(&mut self, now: Instant, question: QuestionId, answer: Result<Json, RpcError>) {}
    /// Answers `Event::AuthNeeded`.
    pub fn authorize(
        &mut self,
        now: Instant,
        question: QuestionId,
        answer: Result<Credential, Error>,
    ) {
    }
    /// Fails every call, ends every subscription and shuts down. The call ends once every channel is released.
    pub fn close(&mut self, now: Instant) -> CallId {
        CallId(0)
    }
    /// Feeds in I/O.
    pub fn handle_input(&mut self, now: Instant, input: Input) {}
    /// Feeds in the time.
    pub fn handle_timeout(&mut self, now: Instant) {}
    /// The next I/O to perform.
    pub fn poll_action(&mut self) -> Option<Action> {
        None
    }
    /// Whether `poll_action` may have something, so that a driver on another thread is worth waking.
    pub fn has_action(&self) -> bool {
        false
    }
    /// The next event.
    pub fn poll_event(&mut self) -> Option<Event> {
        None
    }
    /// When to call `handle_timeout`.
    pub fn poll_timeout(&self) -> Option<Instant> {
        None
    }
    /// The connection's state.
    pub fn state(&self) -> &State {
        &self.state
    }
}
