//! Blocking work, moved to a thread so that it can be polled.

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::task::{Context, Poll, Waker, ready};
use std::{future, thread};

use bytes::{Buf, Bytes};

use super::{AsyncRead, AsyncWrite, Reader, Writer};

/// The most that one read or write holds in memory.
const CHUNK: usize = 64 << 10;

/// Runs `work` on a thread of its own.
///
/// # Errors
/// If `work` fails or panics, or no thread can be started.
pub async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let mut worker = Worker::start(|work: Box<dyn FnOnce() -> _ + Send>| work())?;
    worker.submit(Box::new(work));
    future::poll_fn(|cx| worker.poll(cx)).await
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
            if !self.worker.busy {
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
        if self.0.busy { self.0.poll(cx) } else { Poll::Ready(Ok(())) }
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

/// A thread that does one job at a time, which is what gives back-pressure.
struct Worker<Job, T> {
    jobs: mpsc::Sender<Job>,
    mailbox: Arc<Mutex<Mailbox<T>>>,
    busy: bool,
}

struct Mailbox<T> {
    outcome: Option<io::Result<T>>,
    waker: Option<Waker>,
}

impl<Job: Send + 'static, T: Send + 'static> Worker<Job, T> {
    fn start(mut work: impl FnMut(Job) -> io::Result<T> + Send + 'static) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let mailbox = Arc::new(Mutex::new(Mailbox { outcome: None, waker: None }));
        let worker = Self { jobs, mailbox: mailbox.clone(), busy: false };
        thread::Builder::new().name("mcp-sansio-blocking-io".into()).spawn(move || {
            for job in queue {
                let outcome = catch_unwind(AssertUnwindSafe(|| work(job)));
                let mut mailbox = mailbox.lock().unwrap_or_else(PoisonError::into_inner);
                mailbox.outcome =
                    Some(outcome.unwrap_or_else(|_| Err(io::Error::other("it panicked"))));
                let waker = mailbox.waker.take();
                drop(mailbox);
                waker.into_iter().for_each(Waker::wake);
            }
        })?;
        Ok(worker)
    }

    fn submit(&mut self, job: Job) {
        // The thread outlives this sender, so the job can't be refused.
        let _ = self.jobs.send(job);
        self.busy = true;
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<T>> {
        let mut mailbox = self.mailbox.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(outcome) = mailbox.outcome.take() else {
            mailbox.waker = Some(cx.waker().clone());
            return Poll::Pending;
        };
        self.busy = false;
        Poll::Ready(outcome)
    }
}
