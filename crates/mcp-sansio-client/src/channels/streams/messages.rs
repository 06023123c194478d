//! The user's stream and sink of whole messages.

use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_core::TryStream;
use futures_sink::Sink;
use mcp_sansio::{Channel, Config, Input};

use super::remote::starter;
use super::task::Duplex;
use crate::io::BoxFuture;
use crate::server::Route;
use crate::{HandlerError, Server};

/// A turn stops reading at either of these, so that a flood waits in the user's transport.
const TURN_MESSAGES: usize = 64;
const TURN_BYTES: usize = 512 << 10;

/// A server at the other end of the stream and the sink of whole messages that `open` makes, once
/// for each connection. They are polled as those of [`streams`](crate::io::streams) are.
pub fn messages<F, R, W, M>(
    spawn: Option<fn(BoxFuture<'static, ()>)>,
    open: impl Fn() -> F + Send + Sync + 'static,
) -> Server
where
    F: Future<Output = Result<(R, W), HandlerError>> + Send + 'static,
    R: TryStream<Ok: Into<Bytes>, Error: Display> + Send + 'static,
    W: Sink<M, Error: Display> + Send + 'static,
    M: From<String> + 'static,
{
    let open = Arc::new(open);
    let start = starter(spawn, move |channel| {
        let open = Arc::clone(&open);
        Box::pin(async move {
            let (stream, sink) = open().await?;
            Ok(Box::new(Messages {
                channel,
                stream: Ok(Box::pin(stream)),
                sink: Some(Box::pin(sink)),
                sending: Sending::Idle,
                item: PhantomData,
            }) as Box<dyn Duplex>)
        })
    });
    Server { route: Ok(Route::Streams { name: "messages", config: Config::messages, start }) }
}

struct Messages<R, W, M> {
    channel: Channel,
    /// Or why it is over.
    stream: Result<Pin<Box<R>>, String>,
    /// `None` once it is closed.
    sink: Option<Pin<Box<W>>>,
    sending: Sending,
    item: PhantomData<fn(M)>,
}

enum Sending {
    Idle,
    /// The sink has not seen this, so the server can't have.
    Waiting(Bytes),
    Flushing,
    Closing,
}

impl<R, W, M> Duplex for Messages<R, W, M>
where
    R: TryStream<Ok: Into<Bytes>, Error: Display> + Send,
    W: Sink<M, Error: Display> + Send,
    M: From<String>,
{
    fn write(&mut self, bytes: Bytes) {
        self.sending = Sending::Waiting(bytes);
    }

    fn close_input(&mut self) {
        self.sending = Sending::Closing;
    }

    /// Reads first, so that nothing is sent that can't be answered. The core hears of that before it
    /// hears of the end.
    fn poll(&mut self, cx: &mut Context<'_>, inputs: &mut Vec<Input>) {
        let end = self.poll_stream(cx, inputs);
        if let Poll::Ready(outcome) = self.poll_sink(cx) {
            self.sending = Sending::Idle;
            inputs.extend(outcome);
        }
        if let Poll::Ready(end) = end {
            inputs.push(end);
        }
    }
}

impl<R, W, M> Messages<R, W, M>
where
    R: TryStream<Ok: Into<Bytes>, Error: Display>,
    W: Sink<M, Error: Display>,
    M: From<String>,
{
    /// Ready once only, with how the stream ended.
    fn poll_stream(&mut self, cx: &mut Context<'_>, inputs: &mut Vec<Input>) -> Poll<Input> {
        let Ok(stream) = &mut self.stream else { return Poll::Pending };
        let (mut count, mut size) = (0, 0);
        let (end, cause) = loop {
            if count >= TURN_MESSAGES || size >= TURN_BYTES {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            let message: Bytes = match ready!(stream.as_mut().try_poll_next(cx)) {
                Some(Ok(message)) => message.into(),
                Some(Err(error)) => {
                    let cause = format!("could not read from the server: {error}");
                    break (Input::failed(self.channel, &cause), cause);
                }
                None => break (Input::ended(self.channel), "the server closed its output".into()),
            };
            (count, size) = (count + 1, size + message.len());
            inputs.push(Input::data(self.channel, message));
        };
        self.stream = Err(cause);
        Poll::Ready(end)
    }

    /// Ready when the sink has nothing more to do, with the outcome of any write.
    fn poll_sink(&mut self, cx: &mut Context<'_>) -> Poll<Option<Input>> {
        let Some(sink) = &mut self.sink else { return Poll::Ready(None) };
        let channel = self.channel;
        let cause = |why: &dyn Display| format!("could not write to the server: {why}");
        let not_sent = |why: &dyn Display| Poll::Ready(Some(Input::not_sent(channel, cause(why))));
        let failed = |why: &dyn Display| Poll::Ready(Some(Input::failed(channel, cause(why))));
        match &mut self.sending {
            Sending::Idle => Poll::Ready(None),
            Sending::Waiting(bytes) => {
                if let Err(cause) = &self.stream {
                    return Poll::Ready(Some(Input::not_sent(channel, cause)));
                }
                if let Err(error) = ready!(sink.as_mut().poll_ready(cx)) {
                    return not_sent(&error);
                }
                let text = match String::from_utf8(std::mem::take(bytes).into()) {
                    Ok(text) => text,
                    Err(error) => return not_sent(&error),
                };
                // A sink may write at once, so even this error doesn't show that nothing went.
                if let Err(error) = sink.as_mut().start_send(text.into()) {
                    return failed(&error);
                }
                self.sending = Sending::Flushing;
                self.poll_sink(cx)
            }
            Sending::Flushing => match ready!(sink.as_mut().poll_flush(cx)) {
                Ok(()) => Poll::Ready(Some(Input::written(channel))),
                Err(error) => failed(&error),
            },
            Sending::Closing => {
                // The connection is ending either way.
                let _ = ready!(sink.as_mut().poll_close(cx));
                self.sink = None;
                Poll::Ready(None)
            }
        }
    }
}
