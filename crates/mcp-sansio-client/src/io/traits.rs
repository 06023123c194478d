//! The parts of a runtime that the client can use.

#[cfg(unix)]
pub(crate) use std::os::fd::AsFd as Pollable;
#[cfg(windows)]
pub(crate) use std::os::windows::io::AsSocket as Pollable;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, io};

use futures_io::{AsyncRead, AsyncWrite};

/// A future on the heap.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Bytes from a server.
pub type Reader = Pin<Box<dyn AsyncRead + Send>>;

/// Bytes to a server.
pub type Writer = Pin<Box<dyn AsyncWrite + Send>>;

/// A socket or a pipe that doesn't block. It stays open, and the same, for as long as this is held.
pub struct Descriptor(pub(crate) Arc<dyn Pollable + Send + Sync>);

impl Pollable for Descriptor {
    #[cfg(unix)]
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.0.as_fd()
    }

    #[cfg(windows)]
    fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
        self.0.as_socket()
    }
}

impl fmt::Debug for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Descriptor").finish_non_exhaustive()
    }
}

/// A kind of runtime.
pub trait Io: Send + Sync + 'static {
    /// The reactor of the runtime that is polling a call on this thread.
    fn reactor(&self) -> Option<Box<dyn Reactor>> {
        None
    }

    /// Where the user's async code is to run, for a call that this thread is making. If the caller
    /// `blocks`, it must not be a runtime that may need this thread. Without one, that code runs on
    /// plain threads.
    fn executor(&self, _blocks: bool) -> Option<Arc<dyn Executor>> {
        None
    }
}

/// The part of a runtime that waits for the operating system.
pub trait Reactor: Send {
    /// Whether this thread is in that runtime.
    fn is_current(&self) -> bool;

    /// Begins to watch `descriptor`, until the result is dropped.
    ///
    /// # Errors
    /// If it can't. The library's thread then does.
    fn watch(&self, descriptor: Descriptor) -> io::Result<Box<dyn Watcher>>;
}

/// A [`Reactor`]'s watch on one [`Descriptor`].
pub trait Watcher: Send {
    /// Ready if it may have become ready in this direction since this was last ready.
    fn poll_ready(&mut self, cx: &mut Context<'_>, direction: Direction) -> Poll<io::Result<()>>;
}

/// What a [`Descriptor`] is ready for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// It has bytes, or has ended or failed.
    Read,
    /// It has room, or has failed.
    Write,
}

/// The part of a runtime that runs tasks.
pub trait Executor: Send + Sync {
    /// Calls `work` on this thread, so that the tasks and sockets that it makes are the runtime's.
    ///
    /// # Errors
    /// If the runtime can't be started.
    fn enter(&self, work: &mut dyn FnMut()) -> io::Result<()>;

    /// Runs `task` in the background, or gives it back. It then gets a thread, inside
    /// [`enter`](Self::enter).
    fn spawn(&self, task: BoxFuture<'static, ()>) -> Option<BoxFuture<'static, ()>> {
        Some(task)
    }
}
