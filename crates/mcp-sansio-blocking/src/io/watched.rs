//! A socket or pipe that is read and written without blocking, while a thread does the waiting.
//!
//! A thread blocked in `read` could not be stopped while a stray grandchild holds the pipe, and one
//! blocked in `write` could not say how much has gone.

use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread;

use mcp_sansio_client::io::{AsyncRead, AsyncWrite};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fd::AsFd;

/// How often a waiting thread checks that it is still wanted. It seldom comes to that, since
/// shutting a socket down or killing a process ends the wait at once.
const CHECK_INTERVAL: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

pub(super) struct Watched<T> {
    source: Arc<T>,
    hang_up: fn(&T),
    readable: Watcher<T>,
    writable: Watcher<T>,
}

impl<T: AsFd + Send + Sync + 'static> Watched<T> {
    /// `source` must not block. `hang_up` is called on drop, when a thread may still hold it open.
    pub(super) fn new(source: T, hang_up: fn(&T)) -> Self {
        let watcher = |event| Watcher { event, thread: None, waker: Arc::default() };
        let (readable, writable) = (watcher(PollFlags::IN), watcher(PollFlags::OUT));
        Self { source: Arc::new(source), hang_up, readable, writable }
    }

    pub(super) fn source(&self) -> &T {
        &self.source
    }

    pub(super) fn poll_writable<R>(
        &mut self,
        cx: &Context<'_>,
        attempt: impl FnOnce(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.writable.unless_blocked(attempt(&self.source), &self.source, cx)
    }
}

impl<T> Drop for Watched<T> {
    fn drop(&mut self) {
        (self.hang_up)(&self.source);
    }
}

impl<T: AsFd + Send + Sync + 'static> AsyncRead for Watched<T>
where
    for<'a> &'a T: Read,
{
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let Self { source, readable, .. } = self.get_mut();
        readable.unless_blocked((&**source).read(buffer), source, cx)
    }
}

impl<T: AsFd + Send + Sync + 'static> AsyncWrite for Watched<T>
where
    for<'a> &'a T: Write,
{
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().poll_writable(cx, |mut sink| sink.write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// Waits for one direction. Its thread starts at the first wait, and ends when this is dropped.
struct Watcher<T> {
    event: PollFlags,
    thread: Option<Sender<Arc<T>>>,
    /// Set for as long as the thread is waiting.
    waker: Arc<Mutex<Option<Waker>>>,
}

impl<T: AsFd + Send + Sync + 'static> Watcher<T> {
    fn unless_blocked<R>(
        &mut self,
        outcome: io::Result<R>,
        source: &Arc<T>,
        cx: &Context<'_>,
    ) -> Poll<io::Result<R>> {
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return Poll::Ready(outcome);
        }
        let thread = self.thread.take().map_or_else(|| self.start(), Ok)?;
        if swap(&self.waker, Some(cx.waker().clone())).is_none() {
            let _ = thread.send(source.clone());
        }
        self.thread = Some(thread);
        Poll::Pending
    }

    fn start(&self) -> io::Result<Sender<Arc<T>>> {
        let (thread, requests) = mpsc::channel();
        let (event, waker) = (self.event, self.waker.clone());
        thread::Builder::new().name("mcp-sansio-watcher".into()).spawn(move || {
            for source in &requests {
                wait(source, event, &requests);
                swap(&waker, None).into_iter().for_each(Waker::wake);
            }
        })?;
        Ok(thread)
    }
}

/// No request is sent during a wait, so `requests` can only be empty or hung up.
fn wait<T: AsFd>(source: Arc<T>, event: PollFlags, requests: &Receiver<Arc<T>>) {
    while poll(&mut [PollFd::new(&*source, event)], Some(&CHECK_INTERVAL)) == Ok(0)
        && matches!(requests.try_recv(), Err(TryRecvError::Empty))
    {}
}

fn swap(slot: &Mutex<Option<Waker>>, waker: Option<Waker>) -> Option<Waker> {
    std::mem::replace(&mut slot.lock().unwrap_or_else(PoisonError::into_inner), waker)
}
