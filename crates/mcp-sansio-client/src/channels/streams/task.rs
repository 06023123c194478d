//! The task that polls the user's streams, whatever they carry.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use bytes::Bytes;
use futures_channel::mpsc::{Sender, UnboundedReceiver};
use futures_core::Stream;
use mcp_sansio::{Action, Channel, Input};

use crate::io::{BoxFuture, Executor};
use crate::reactor::block_on;
use crate::{HandlerError, sync};

pub(super) const NOT_OPENED: &str = "could not open the connection to the server";

/// Both directions of one open connection. Only `poll` may run the user's code.
pub(super) trait Duplex: Send {
    /// Begins an [`Action::Write`].
    fn write(&mut self, bytes: Bytes);

    /// Begins an [`Action::CloseInput`].
    fn close_input(&mut self);

    /// Takes one bounded turn, and appends what came of it. `cx` is woken when there is more to do.
    fn poll(&mut self, cx: &mut Context<'_>, inputs: &mut Vec<Input>);
}

pub(super) type Opening = BoxFuture<'static, Result<Box<dyn Duplex>, HandlerError>>;

/// How to spawn a task, and the runtime in which to do so.
type Spawner = (fn(BoxFuture<'static, ()>), Arc<dyn Executor>);

/// Without a `spawner`, the task gets a thread.
pub(super) fn start(
    channel: Channel,
    opening: Opening,
    actions: UnboundedReceiver<Action>,
    found: Sender<Vec<Input>>,
    spawner: Option<Spawner>,
) -> io::Result<()> {
    let mut task = Task { channel, stage: Stage::Opening(opening), actions, found };
    let Some((spawn, executor)) = spawner else {
        return sync::spawn("mcp-sansio-streams", move || block_on(|cx, _| task.poll(cx)));
    };
    let mut task = Some(Box::pin(poll_fn(move |cx| task.poll(cx))) as BoxFuture<'_, _>);
    executor.enter(&mut || task.take().into_iter().for_each(spawn))
}

struct Task {
    channel: Channel,
    stage: Stage,
    actions: UnboundedReceiver<Action>,
    found: Sender<Vec<Input>>,
}

enum Stage {
    Opening(Opening),
    Open(Box<dyn Duplex>),
    Broken,
}

impl Task {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while let Poll::Ready(action) = Pin::new(&mut self.actions).poll_next(cx) {
            match (action, &mut self.stage) {
                (Some(Action::Write(_, bytes)), Stage::Open(duplex)) => duplex.write(bytes),
                (Some(Action::CloseInput(_)), Stage::Open(duplex)) => duplex.close_input(),
                (Some(_), _) => {}
                (None, _) => return Poll::Ready(()),
            }
        }
        // Nothing more is read until the session has taken the last batch.
        let is_wanted = ready!(self.found.poll_ready(cx)).is_ok();
        let mut inputs = Vec::new();
        self.advance_guarded(cx, &mut inputs);
        if is_wanted && (inputs.is_empty() || self.found.start_send(inputs).is_ok()) {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }

    /// A panic in the user's code costs this connection and no more.
    fn advance_guarded(&mut self, cx: &mut Context<'_>, inputs: &mut Vec<Input>) {
        if catch_unwind(AssertUnwindSafe(|| self.advance(cx, inputs))).is_ok() {
            return;
        }
        inputs.push(match mem::replace(&mut self.stage, Stage::Broken) {
            Stage::Open(_) => Input::failed(self.channel, "it panicked"),
            _ => Input::not_sent(self.channel, format_args!("{NOT_OPENED}: it panicked")),
        });
    }

    fn advance(&mut self, cx: &mut Context<'_>, inputs: &mut Vec<Input>) {
        if let Stage::Opening(opening) = &mut self.stage {
            match opening.as_mut().poll(cx) {
                Poll::Pending => {}
                Poll::Ready(Ok(duplex)) => {
                    self.stage = Stage::Open(duplex);
                    inputs.push(Input::opened(self.channel));
                }
                Poll::Ready(Err(error)) => {
                    self.stage = Stage::Broken;
                    inputs.push(Input::not_sent(self.channel, format!("{NOT_OPENED}: {error}")));
                }
            }
        }
        if let Stage::Open(duplex) = &mut self.stage {
            duplex.poll(cx, inputs);
        }
    }
}
