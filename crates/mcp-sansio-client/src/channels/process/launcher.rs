//! The thread that launches every server, and lasts as long as any of them.
//!
//! A launch can block, so it is no job for a turn. And a sandbox that asks Linux to end it with its
//! parent is ended with the *thread* that launched it. Taking launches one at a time also suits
//! macOS, where a pipe is made close-on-exec only after another launch could have inherited it.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Weak};

use futures_channel::mpsc::{self, UnboundedSender};
use futures_core::Stream;

use crate::fork::PerProcess;
use crate::reactor::block_on;
use crate::sync::{Mutex, lock, spawn};

type Job = Box<dyn FnOnce() + Send>;

/// A hold on the thread.
pub(super) struct Launcher(UnboundedSender<Job>);

impl Launcher {
    /// Has the thread call `launch`, with a hold for the child to keep.
    pub(super) fn run(launch: impl FnOnce(Arc<Self>) + Send + 'static) -> io::Result<()> {
        let launcher = Self::hold()?;
        let held = Arc::clone(&launcher);
        launcher
            .0
            .unbounded_send(Box::new(move || launch(held)))
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn hold() -> io::Result<Arc<Self>> {
        static RUNNING: PerProcess<Mutex<Weak<Launcher>>> = PerProcess::new();
        let mut running = lock(RUNNING.get());
        if let Some(launcher) = running.upgrade() {
            return Ok(launcher);
        }
        let (jobs, mut queue) = mpsc::unbounded::<Job>();
        spawn("mcp-sansio-launch", move || {
            while let Some(job) = block_on(|cx, _| Pin::new(&mut queue).poll_next(cx)) {
                let _ = catch_unwind(AssertUnwindSafe(job));
            }
        })?;
        let launcher = Arc::new(Self(jobs));
        *running = Arc::downgrade(&launcher);
        Ok(launcher)
    }
}
