//! A blocking iterator and a send function, moved to threads so that they can be polled.

use std::fmt::Display;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_core::Stream;
use futures_sink::Sink;

use super::worker::Worker;

/// Makes a stream of `incoming` and a sink of `send`. Each gets a thread, which ends once its half
/// of the result is dropped and it is not blocked.
///
/// # Errors
/// If no thread can be started.
pub fn unblock_messages<T: Into<Bytes>, E: Display, F: Display>(
    mut incoming: impl Iterator<Item = Result<T, E>> + Send + 'static,
    mut send: impl FnMut(String) -> Result<(), F> + Send + 'static,
) -> io::Result<(impl Stream<Item = io::Result<Bytes>>, impl Sink<String, Error = io::Error>)> {
    let next = move |()| incoming.next().transpose().map(|it| it.map(T::into)).map_err(worded);
    let send = move |message| send(message).map_err(worded);
    Ok((ThreadStream(Worker::start(next)?), ThreadSink(Worker::start(send)?)))
}

/// The user's error may be unable to leave its thread.
fn worded(error: impl Display) -> io::Error {
    io::Error::other(error.to_string())
}

struct ThreadStream(Worker<(), Option<Bytes>>);

impl Stream for ThreadStream {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.0.is_idle() {
            self.0.submit(());
        }
        self.0.poll(cx).map(Result::transpose)
    }
}

struct ThreadSink(Worker<String, ()>);

impl Sink<String> for ThreadSink {
    type Error = io::Error;

    fn poll_ready(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }

    fn start_send(mut self: Pin<&mut Self>, message: String) -> io::Result<()> {
        self.0.submit(message);
        Ok(())
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
