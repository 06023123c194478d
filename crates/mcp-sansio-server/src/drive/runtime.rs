//! What a server borrows from a runtime.

use std::io;
use std::net::TcpListener;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_lite::io::{AsyncRead, AsyncWrite};

/// A task to spawn.
pub type Job = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A timer.
pub type Sleep = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

/// Polls for a listener's next connection, on which `TCP_NODELAY` is set.
pub type Accept = Box<dyn FnMut(&mut Context<'_>) -> Poll<io::Result<Box<dyn Duplex>>> + Send>;

/// A socket or a pipe.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A runtime's tasks, timers and sockets.
pub trait Runtime: Send + Sync + 'static {
    /// Runs a task to its end, or drops it. Any thread can call this.
    fn spawn(&self, job: Job);

    /// A timer that ends after `duration`.
    fn sleep(&self, duration: Duration) -> Sleep;

    /// Takes up a listener that doesn't block.
    ///
    /// # Errors
    /// If it can't be watched.
    fn listen(&self, listener: TcpListener) -> io::Result<Accept>;

    /// Takes up a pipe or a socket that doesn't block.
    ///
    /// # Errors
    /// If it can't be watched.
    #[cfg(unix)]
    fn watch(&self, file: std::fs::File) -> io::Result<Box<dyn Duplex>>;
}
