//! Performs the core's actions and gathers its inputs.
#![allow(unused)]

use std::sync::Arc;
use std::task::Context;

use mcp_sansio::{Action, Input, Instant};

use crate::Server;
use crate::io::Io;

/// Every process, stream and HTTP exchange of one session. It spawns no task.
///
/// Dropping it releases them all.
pub(crate) struct Channels {}

impl Channels {
    /// Does no I/O, so it can be called anywhere.
    pub(crate) fn new(io: Arc<dyn Io>, server: Server) -> Self {
        Self {}
    }

    /// Begins an action. Call this on the driver's runtime, and `poll` after the last of a batch.
    pub(crate) fn perform(&mut self, action: Action) {}

    /// Gives each channel that is ready one bounded turn, and appends what came of it. `cx` is
    /// woken when there is more to do, so one call for each wake-up or batch of actions is enough.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>, now: Instant, inputs: &mut Vec<Input>) {}

    /// When to `poll` even if not woken. `busy` says that the session is waiting for something.
    pub(crate) fn poll_timeout(&self, busy: bool) -> Option<Instant> {
        None
    }

    /// Whether no channel is open. Idle keep-alive connections don't count.
    pub(crate) fn is_idle(&self) -> bool {
        true
    }
}
