//! Streams of bytes or of whole messages, which the user's own code opens.
//!
//! That code may block, or need its runtime, so it is never polled in a turn. A task on the user's
//! runtime does that, and trades actions and inputs with the turns.

mod lines;
#[cfg(feature = "messages")]
mod messages;
mod task;

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use futures_channel::mpsc::{self, Receiver, UnboundedSender};
use futures_core::Stream;
use mcp_sansio::{Action, Channel, Input};

pub use self::lines::streams;
#[cfg(feature = "messages")]
pub use self::messages::messages;
use self::task::NOT_OPENED;
use crate::io::Executor;
use crate::reactor::{Bell, ReadyQueue};
use crate::server::StartTask;

/// The session's end. The task ends when this is dropped.
pub(super) struct Streams {
    actions: UnboundedSender<Action>,
    inputs: Option<Receiver<Vec<Input>>>,
    bell: Bell,
    channel: Channel,
    has_begun: bool,
}

impl Streams {
    pub(super) fn start(
        start_task: &StartTask,
        executor: Option<Arc<dyn Executor>>,
        channel: Channel,
        ready: &ReadyQueue,
    ) -> Result<Self, String> {
        let ((actions, taken), (found, inputs)) = (mpsc::unbounded(), mpsc::channel(0));
        let started = start_task(channel, (taken, found), executor);
        started.map_err(|cause| format!("{NOT_OPENED}: {cause}"))?;
        let bell = ready.bell(channel);
        Ok(Self { actions, inputs: Some(inputs), bell, channel, has_begun: false })
    }

    pub(super) fn perform(&self, action: Action) {
        // If the task is gone, `poll` says so.
        let _ = self.actions.unbounded_send(action);
    }

    pub(super) fn poll(&mut self, inputs: &mut Vec<Input>) {
        let (Some(found), Some(mut cx)) = (&mut self.inputs, self.bell.answer()) else { return };
        // Twice is all that waits, unless the task is as quick as this thread.
        for _ in 0..2 {
            match Pin::new(&mut *found).poll_next(&mut cx) {
                Poll::Pending => return,
                Poll::Ready(Some(batch)) => inputs.extend(batch),
                Poll::Ready(None) => {
                    let cause = "the runtime of the server's streams has shut down";
                    inputs.push(match self.has_begun {
                        true => Input::failed(self.channel, cause),
                        false => Input::not_sent(self.channel, cause),
                    });
                    self.inputs = None;
                    return;
                }
            }
            self.has_begun = true;
        }
        self.bell.ring();
    }
}
