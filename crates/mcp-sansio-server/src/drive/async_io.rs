//! The runtime that the smol and blocking adapters share.

use std::io;
use std::net::TcpListener;
use std::task::{Poll, ready};
use std::time::Duration;

use async_io::{Async, Timer};

use super::runtime::{Accept, Duplex, Job, Runtime, Sleep};

/// async-io's timers and sockets, with this function to spawn tasks.
#[derive(Clone, Copy, Debug)]
pub struct AsyncIo(pub fn(Job));

impl Runtime for AsyncIo {
    fn spawn(&self, job: Job) {
        self.0(job);
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        let timer = Timer::after(duration);
        Box::pin(async { _ = timer.await })
    }

    fn listen(&self, listener: TcpListener) -> io::Result<Accept> {
        // An executor starts with its first job, and smol's panics if descriptors have run out by then.
        self.spawn(Box::pin(async {}));
        let listener = Async::new_nonblocking(listener)?;
        Ok(Box::new(move |cx| {
            loop {
                match listener.get_ref().accept() {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        ready!(listener.poll_readable(cx))?
                    }
                    accepted => {
                        let (socket, _) = accepted?;
                        // It fails only for a connection that is gone, which the first read finds out.
                        let _ = socket.set_nodelay(true);
                        return Poll::Ready(Ok(Box::new(Async::new(socket)?) as Box<dyn Duplex>));
                    }
                }
            }
        }))
    }

    #[cfg(unix)]
    fn watch(&self, file: std::fs::File) -> io::Result<Box<dyn Duplex>> {
        Ok(Box::new(Async::new_nonblocking(file)?))
    }
}
