//! The caller's tokio runtime, as a server borrows it.

use std::io;
use std::task::{Poll, ready};
use std::time::Duration;

use mcp_sansio_server::drive::{Accept, Duplex, Job, Runtime, Sleep};
use tokio::net::TcpListener;
use tokio::runtime::Handle;

use crate::streams::Compat;

pub(crate) struct Tokio(Handle);

impl Tokio {
    pub(crate) fn current() -> Self {
        Self(Handle::current())
    }
}

impl Runtime for Tokio {
    /// Several runtimes can serve one service, and each keeps its own requests.
    fn spawn(&self, job: Job) {
        Handle::try_current().as_ref().unwrap_or(&self.0).spawn(job);
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        Box::pin(tokio::time::sleep(duration))
    }

    fn listen(&self, listener: std::net::TcpListener) -> io::Result<Accept> {
        let listener = TcpListener::from_std(listener)?;
        Ok(Box::new(move |cx| {
            let (socket, _) = ready!(listener.poll_accept(cx))?;
            // It fails only for a connection that is gone, which the first read finds out.
            let _ = socket.set_nodelay(true);
            Poll::Ready(Ok(Box::new(Compat(socket)) as Box<dyn Duplex>))
        }))
    }

    #[cfg(unix)]
    fn watch(&self, file: std::fs::File) -> io::Result<Box<dyn Duplex>> {
        use tokio::net::unix::pipe::{Receiver, Sender};

        // Unchecked, these take a socket too, since they only read and write.
        let reader = Receiver::from_file_unchecked(file.try_clone()?)?;
        Ok(Box::new(Compat(tokio::io::join(reader, Sender::from_file_unchecked(file)?))))
    }
}
