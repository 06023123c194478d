//! Borrowing smol's reactor, which is that of async-io.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};

use async_io::Async;
use mcp_sansio_client::io::{Descriptor, Direction, Io, Reactor, Watcher};

/// It has no executor to enter, since smol's is one for the whole process, as its reactor is.
pub(crate) struct Smol;

impl Io for Smol {
    fn reactor(&self) -> Option<Box<dyn Reactor>> {
        Some(Box::new(Self))
    }
}

impl Reactor for Smol {
    fn is_current(&self) -> bool {
        true
    }

    fn watch(&self, descriptor: Descriptor) -> io::Result<Box<dyn Watcher>> {
        // If async-io finds no descriptors at its first use, it panics and loses its thread for good.
        static HAS_STARTED: AtomicBool = AtomicBool::new(false);
        if !HAS_STARTED.load(Relaxed) {
            let _to_spare = [io::pipe()?, io::pipe()?, io::pipe()?, io::pipe()?];
        }
        let watched = Async::new_nonblocking(descriptor)?;
        HAS_STARTED.store(true, Relaxed);
        Ok(Box::new(Watch(watched)))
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
