//! Blocking work, moved to a thread so that it can be polled.

use std::io::{self, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures_channel::oneshot;

use super::worker::{Worker, panicked};
use super::{AsyncRead, AsyncWrite, Reader, Writer};
use crate::sync::spawn;

/// The most that one read or write holds in memory.
const CHUNK: usize = 64 << 10;

/// Runs `work` on a thread of its own.
///
/// # Errors
/// If `work` fails or panics, or no thread can be started.
pub async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (outcome, answer) = oneshot::channel();
    spawn("mcp-sansio-blocking-io", move || drop(outcome.send(work())))?;
    answer.await.unwrap_or_else(panicked)
}

/// Reads from `source` on a thread, which ends once the result is dropped and no read is blocked.
///
/// # Errors
/// If no thread can be started.
pub fn unblock_reader(mut source: impl Read + Send + 'static) -> io::Result<Reader> {
    let mut buffer = vec![0; CHUNK];
    let worker = Worker::start(move |()| {
        source.read(&mut buffer).map(|count| Bytes::copy_from_slice(&buffer[..count]))
    })?;
    Ok(Box::pin(ThreadReader { worker, unread: Bytes::new() }))
}

/// Writes to `sink` on a thread, which ends once the result is dropped and no write is blocked.
///
/// # Errors
/// If no thread can be started.
pub fn unblock_writer(mut sink: impl Write + Send + 'static) -> io::Result<Writer> {
    let worker = Worker::start(move |bytes: Vec<u8>| sink.write_all(&bytes).and(sink.flush()))?;
    Ok(Box::pin(ThreadWriter(worker)))
}

struct ThreadReader {
    worker: Worker<(), Bytes>,
    unread: Bytes,
}

impl AsyncRead for ThreadReader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.unread.is_empty() {
            if self.worker.is_idle() {
                self.worker.submit(());
            }
            self.unread = ready!(self.worker.poll(cx))?;
        }
        let count = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Poll::Ready(Ok(count))
    }
}

/// Counts bytes as written once the thread has them, so that none goes out unaccounted for.
struct ThreadWriter(Worker<Vec<u8>, ()>);

impl AsyncWrite for ThreadWriter {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.as_mut().poll_flush(cx))?;
        let count = bytes.len().min(CHUNK);
        self.0.submit(bytes[..count].to_vec());
        Poll::Ready(Ok(count))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
