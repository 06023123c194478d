//! The task that polls the user's streams.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use futures_channel::mpsc::{Sender, UnboundedReceiver};
use futures_core::Stream;
use mcp_sansio::{Action, Input};

use crate::channels::pipes::Pipes;
use crate::io::{BoxFuture, Executor, Reader, Writer};
use crate::reactor::{Bell, ReadyQueue, block_on};
use crate::server::Route;
use crate::{Server, sync};

/// A server at the other end of the streams that `open` makes, once for each connection.
///
/// A task polls it and the streams. That is given to `spawn`, inside the adapter's
/// [`Executor`]. Without those it gets a thread.
pub fn streams<F>(
    spawn: Option<fn(BoxFuture<'static, ()>)>,
    open: impl Fn() -> F + Send + Sync + 'static,
) -> Server
where
    F: Future<Output = io::Result<(Reader, Writer)>> + Send + 'static,
{
    let open = Arc::new(open);
    let start = move |channel, (actions, found), executor: Option<Arc<dyn Executor>>| {
        let (open, ready) = (Arc::clone(&open), ReadyQueue::default());
        let stage = Stage::Opening(Box::pin(async move { open().await }), ready.bell(channel));
        let mut task = Task { pipes: Pipes::new(channel, &ready), stage, ready, actions, found };
        let Some((spawn, executor)) = spawn.zip(executor) else {
            return sync::spawn("mcp-sansio-streams", move || block_on(|cx, _| task.poll(cx)));
        };
        let mut task = Some(Box::pin(poll_fn(move |cx| task.poll(cx))) as BoxFuture<'_, _>);
        executor.enter(&mut || task.take().into_iter().for_each(spawn))
    };
    Server { route: Ok(Route::Streams(Arc::new(start))) }
}

struct Task {
    pipes: Pipes,
    stage: Stage,
    ready: ReadyQueue,
    actions: UnboundedReceiver<Action>,
    found: Sender<Vec<Input>>,
}

enum Stage {
    Opening(BoxFuture<'static, io::Result<(Reader, Writer)>>, Bell),
    Open,
    Broken,
}

impl Task {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while let Poll::Ready(action) = Pin::new(&mut self.actions).poll_next(cx) {
            match action {
                Some(Action::Write(_, bytes)) => self.pipes.write(bytes),
                Some(Action::CloseInput(_)) => self.pipes.close_input(),
                Some(_) => {}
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
