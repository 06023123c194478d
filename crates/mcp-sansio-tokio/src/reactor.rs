//! Watching descriptors on tokio's reactor, which it allows only on Unix.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::{Context, Poll};

use mcp_sansio_client::io::{Descriptor, Direction, Reactor, Watcher};
use tokio::io::unix::AsyncFd;
use tokio::runtime::{Handle, Id};
use tokio::task::coop::unconstrained;

thread_local! {
    /// This thread has met a runtime without I/O. tokio tells that only by a panic.
    static LACKS_IO: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn current() -> Option<Box<dyn Reactor>> {
    let is_safe_to_try = cfg!(panic = "unwind") && !LACKS_IO.get();
    let runtime = Handle::try_current().ok().filter(|_| is_safe_to_try)?;
    Some(Box::new(OfRuntime(runtime.id())))
}

struct OfRuntime(Id);

impl Reactor for OfRuntime {
    fn is_current(&self) -> bool {
        Handle::try_current().is_ok_and(|runtime| runtime.id() == self.0)
    }

    #[expect(unsafe_code, reason = "tokio leaves it to us to keep a descriptor open")]
    fn watch(&self, descriptor: Descriptor) -> io::Result<Box<dyn Watcher>> {
        if !LACKS_IO.get() {
            // SAFETY: a `Descriptor` stays open, and the same, for as long as it is held.
            match catch_unwind(AssertUnwindSafe(|| unsafe { AsyncFd::register(Raw(descriptor)) })) {
                Ok(watched) => return Ok(Box::new(Watch(watched?))),
                Err(_) => LACKS_IO.set(true),
            }
        }
        Err(io::ErrorKind::Unsupported.into())
    }
}

struct Raw(Descriptor);

impl AsRawFd for Raw {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }
}

struct Watch(AsyncFd<Raw>);

impl Watcher for Watch {
    fn poll_ready(&mut self, cx: &mut Context<'_>, direction: Direction) -> Poll<io::Result<()>> {
        let ready = poll_fn(|cx| match direction {
            Direction::Read => self.0.poll_read_ready(cx),
            Direction::Write => self.0.poll_write_ready(cx),
        });
        // A turn bounds itself. With tokio's budget, each would serve only 128 of the sockets that
        // are ready, and wake all the rest again.
        pin!(unconstrained(ready)).poll(cx).map_ok(|mut seen| seen.clear_ready())
    }
}
