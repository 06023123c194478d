//! What an adapter supplies: a way to wait, a timer, sockets and pipes. Only adapters need this.

mod threads;

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::process::{ChildStderr, ChildStdin, ChildStdout};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

pub use futures_io::{AsyncRead, AsyncWrite};

pub use self::threads::{unblock, unblock_reader, unblock_writer};
use crate::Server;

/// A future on the heap.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A future that stays on one thread.
pub type LocalFuture<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Bytes from a server.
pub type Reader = Pin<Box<dyn AsyncRead + Send>>;

/// Bytes to a server.
pub type Writer = Pin<Box<dyn AsyncWrite + Send>>;

/// A runtime's I/O.
///
/// All methods but `block_on` are called only while the driver is being polled, so what they make
/// belongs to the runtime that polls it. Dropping a socket or a pipe closes it.
pub trait Io: Send + Sync + 'static {
    /// Runs `future` to its end on this thread, which the client started for the purpose.
    ///
    /// # Errors
    /// If the runtime can't be started.
    fn block_on(&self, future: LocalFuture<'_>) -> io::Result<()>;

    /// Makes a timer.
    fn timer(&self) -> Box<dyn Timer>;

    /// Opens a TCP connection, with `TCP_NODELAY` set.
    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>>;

    /// Makes a child's pipes pollable. By default each gets a thread, as pipes on Windows need.
    ///
    /// # Errors
    /// If the runtime can't watch them.
    fn adopt(
        &self,
        stdin: ChildStdin,
        stdout: ChildStdout,
        stderr: ChildStderr,
    ) -> io::Result<(Writer, Reader, Reader)> {
        Ok((unblock_writer(stdin)?, unblock_reader(stdout)?, unblock_reader(stderr)?))
    }

    /// Whether a caller may write to a child's input from its own thread, past the writer that
    /// [`adopt`](Self::adopt) made. That saves waking the driver. Say yes only if `adopt` makes the
    /// pipe non-blocking and its writer passes bytes on as they are. It has no effect on Windows.
    fn allows_direct_writes(&self) -> bool {
        false
    }
}

/// An alarm that can be set again and again.
pub trait Timer: Send {
    /// Ready once `deadline` has passed. Until then, replaces any earlier deadline and waker.
    fn poll_until(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()>;
}

/// A TCP connection.
pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {
    /// Whether the peer has neither closed the connection nor sent anything that is still unread.
    ///
    /// This asks the operating system, since a reactor's idea of readiness can be out of date.
    fn is_quiet(&self) -> bool;
}

/// A server at the other end of the streams that `open` makes, once for each connection.
pub fn streams<F>(open: impl Fn() -> F + Send + Sync + 'static) -> Server
where
    F: Future<Output = io::Result<(Reader, Writer)>> + Send + 'static,
{
    Server::streams(Arc::new(move || Box::pin(open())))
}
