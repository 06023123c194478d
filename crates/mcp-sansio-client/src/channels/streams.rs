//! A pair of byte streams that the user's own code opens.
//!
//! That code may block, or need its runtime, so it is never polled in a turn. A task on the user's
//! runtime does that, and trades orders and inputs with the turns.

use std::future::poll_fn;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_channel::mpsc::{self, Receiver, Sender, UnboundedReceiver, UnboundedSender};
use futures_core::Stream;
use mcp_sansio::{Channel, Input};

use super::pipes::Pipes;
use crate::io::Executor;
use crate::reactor::{self, Bell, ReadyQueue};
use crate::server::{Opener, Opening};
use crate::sync::spawn;

/// The session's end. The task ends when this is dropped.
pub(super) struct Streams {
    orders: UnboundedSender<Order>,
    inputs: Option<Receiver<Vec<Input>>>,
    bell: Bell,
    channel: Channel,
    has_begun: bool,
}

enum Order {
    Write(Bytes),
    CloseInput,
}

impl Streams {
    pub(super) fn start(
        open: Opener,
        executor: Option<Arc<dyn Executor>>,
        channel: Channel,
        ready: &ReadyQueue,
    ) -> Result<Self, String> {
        let ((orders, taken), (found, inputs)) = (mpsc::unbounded(), mpsc::channel(0));
        let mut task = Task::new(open, channel, taken, found);
        let started = match executor {
            Some(executor) => executor.spawn(Box::pin(poll_fn(move |cx| task.poll(cx)))),
            None => spawn("mcp-sansio-streams", move || reactor::block_on(|cx, _| task.poll(cx))),
        };
        started.map_err(|cause| format!("could not open the server's streams: {cause}"))?;
        let bell = ready.bell(channel);
        Ok(Self { orders, inputs: Some(inputs), bell, channel, has_begun: false })
    }

    pub(super) fn write(&self, bytes: Bytes) {
        // If the task is gone, `poll` says so.
        let _ = self.orders.unbounded_send(Order::Write(bytes));
    }

    pub(super) fn close_input(&self) {
        let _ = self.orders.unbounded_send(Order::CloseInput);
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

struct Task {
    pipes: Pipes,
    stage: Stage,
    ready: ReadyQueue,
    orders: UnboundedReceiver<Order>,
    found: Sender<Vec<Input>>,
}

enum Stage {
    Opening(Opening, Bell),
    Open,
    Broken,
}

impl Task {
    fn new(
        open: Opener,
        channel: Channel,
        orders: UnboundedReceiver<Order>,
        found: Sender<Vec<Input>>,
    ) -> Self {
        let ready = ReadyQueue::default();
        let stage = Stage::Opening(Box::pin(async move { open().await }), ready.bell(channel));
        Self { pipes: Pipes::new(channel, &ready), stage, ready, orders, found }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while let Poll::Ready(order) = Pin::new(&mut self.orders).poll_next(cx) {
            match order {
                Some(Order::Write(bytes)) => self.pipes.write(bytes),
                Some(Order::CloseInput) => self.pipes.close_input(),
                None => return Poll::Ready(()),
            }
        }
        // Nothing more is read until the session has taken the last batch.
        let is_wanted = ready!(self.found.poll_ready(cx)).is_ok();
        drop(self.ready.take(cx.waker()));
        let mut inputs = Vec::new();
        self.advance_guarded(&mut inputs);
        if is_wanted && (inputs.is_empty() || self.found.start_send(inputs).is_ok()) {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }

    /// A panic in the user's code costs this connection and no more.
    fn advance_guarded(&mut self, inputs: &mut Vec<Input>) {
        if catch_unwind(AssertUnwindSafe(|| self.advance(inputs))).is_ok() {
            return;
        }
        let channel = self.pipes.channel;
        inputs.push(match mem::replace(&mut self.stage, Stage::Broken) {
            Stage::Open => Input::failed(channel, "the server's streams panicked"),
            _ => Input::not_sent(channel, "could not open the server's streams: it panicked"),
        });
    }

    fn advance(&mut self, inputs: &mut Vec<Input>) {
        let channel = self.pipes.channel;
        if let Stage::Opening(opening, bell) = &mut self.stage {
            match bell.answer().map(|mut cx| opening.as_mut().poll(&mut cx)) {
                None | Some(Poll::Pending) => {}
                Some(Poll::Ready(Ok((reader, writer)))) => {
                    self.pipes.attach(reader, writer);
                    self.stage = Stage::Open;
                    inputs.push(Input::opened(channel));
                }
                Some(Poll::Ready(Err(error))) => {
                    self.stage = Stage::Broken;
                    let cause = format!("could not open the server's streams: {error}");
                    inputs.push(Input::not_sent(channel, cause));
                }
            }
        }
        if let Stage::Open = self.stage {
            self.pipes.poll(inputs);
        }
    }
}
