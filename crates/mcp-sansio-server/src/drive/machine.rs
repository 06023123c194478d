//! What the drivers need of the machine that they drive.

use mcp_sansio::server::{EndpointAction, RequestHead};
use mcp_sansio::{Channel, Input, Instant};

use super::runtime::Job;

/// The I/O face of an [`Endpoint`](mcp_sansio::server::Endpoint), whose methods these are, and its events
/// in the form of work.
pub(crate) trait Machine: Send + 'static {
    fn open_pipe(&mut self, now: Instant) -> Channel;

    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    fn open_http(&mut self, now: Instant, head: RequestHead) -> Channel;

    fn handle_input(&mut self, now: Instant, input: Input);

    fn wants_input(&self, channel: Channel) -> bool;

    /// How many of a pipe's messages are being worked on, or wait for that.
    fn load(&self, pipe: Channel) -> usize;

    /// Whether some of them have yet to begin.
    fn is_holding(&self, pipe: Channel) -> bool;

    fn poll_action(&mut self) -> Option<EndpointAction>;

    /// Work comes with the channel that it follows from, if there is one.
    fn poll_work(&mut self, now: Instant) -> Option<(Work, Option<Channel>)>;

    fn poll_timeout(&self) -> Option<Instant>;

    fn handle_timeout(&mut self, now: Instant);

    fn shutdown(&mut self, now: Instant);

    fn is_closed(&self) -> bool;
}

/// What is to be done once the machine's lock is free.
pub(crate) enum Work {
    /// It doesn't block.
    Call(Box<dyn FnOnce() + Send>),
    Task(Job),
}

impl Work {
    pub(crate) fn call(work: impl FnOnce() + Send + 'static) -> Self {
        Self::Call(Box::new(work))
    }
}
