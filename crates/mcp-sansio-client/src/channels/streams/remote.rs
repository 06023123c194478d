//! The session's end of the task that polls the user's streams.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use futures_channel::mpsc::{self, Receiver, UnboundedSender};
use futures_core::Stream;
use mcp_sansio::{Action, Channel, Input};

use super::task::{self, NOT_OPENED, Opening};
use crate::io::BoxFuture;
use crate::reactor::Bell;
use crate::server::{Remote, StartTask};

/// What starts a task for each connection. `open` is called in a turn, so it must leave the user's
/// code to its future.
pub(super) fn starter(
    spawn: Option<fn(BoxFuture<'static, ()>)>,
    open: impl Fn(Channel) -> Opening + Send + Sync + 'static,
) -> Arc<StartTask> {
    Arc::new(move |channel, bell, executor| {
        let ((actions, taken), (found, inputs)) = (mpsc::unbounded(), mpsc::channel(0));
        let started = task::start(channel, open(channel), taken, found, spawn.zip(executor));
        started.map_err(|cause| format!("{NOT_OPENED}: {cause}"))?;
        Ok(Box::new(Streams { actions, inputs: Some(inputs), bell, channel, has_begun: false }))
    })
}

struct Streams {
    actions: UnboundedSender<Action>,
    inputs: Option<Receiver<Vec<Input>>>,
    bell: Bell,
    channel: Channel,
    has_begun: bool,
}

impl Remote for Streams {
    fn perform(&self, action: Action) {
        // If the task is gone, `poll` says so.
        let _ = self.actions.unbounded_send(action);
    }

    fn poll(&mut self, inputs: &mut Vec<Input>) {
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
