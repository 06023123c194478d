use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};

use async_io::Async;
use mcp_sansio_client::io::{BoxFuture, Descriptor, Direction, Executor, Io, Reactor, Watcher};
use mcp_sansio_client::{Builder, Server};

/// Begins to set up a client on async-std.
pub fn builder(server: Server) -> Builder {
    Builder::new(AsyncStd, server)
}

struct AsyncStd;

impl Io for AsyncStd {
    fn reactor(&self) -> Option<Box<dyn Reactor>> {
        Some(Box::new(Self))
    }

    fn executor(&self, _blocks: bool) -> Option<Arc<dyn Executor>> {
        Some(Arc::new(Self))
    }
}

// Its executor has threads of its own, and works from anywhere.
impl Executor for AsyncStd {
    fn enter(&self, work: &mut dyn FnMut()) -> io::Result<()> {
        work();
        Ok(())
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) -> Option<BoxFuture<'static, ()>> {
        async_std::task::spawn(task);
        None
    }
}

// async-std's reactor is that of async-io, which is one for the whole process.
impl Reactor for AsyncStd {
    fn is_current(&self) -> bool {
        true
    }

    fn watch(&self, descriptor: Descriptor) -> io::Result<Box<dyn Watcher>> {
        Ok(Box::new(Watch(Async::new_nonblocking(descriptor)?)))
    }
}

struct Watch(Async<Descriptor>);

impl Watcher for Watch {
    fn poll_ready(&mut self, cx: &mut Context<'_>, direction: Direction) -> Poll<io::Result<()>> {
        match direction {
            Direction::Read => self.0.poll_readable(cx),
            Direction::Write => self.0.poll_writable(cx),
        }
    }
}
