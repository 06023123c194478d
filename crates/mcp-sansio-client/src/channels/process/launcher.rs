//! The thread that launches every server, and lasts as long as any of them.
//!
//! A launch can block, so it is no job for a turn. And a sandbox that asks Linux to end it with its
//! parent is ended with the *thread* that launched it. Taking launches one at a time also suits
//! macOS, where a pipe is made close-on-exec only after another launch could have inherited it.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, PoisonError, Weak};

use crate::fork::PerProcess;
use crate::sync::{Mutex, lock, spawn};

type Job = Box<dyn FnOnce() + Send>;

/// A hold on the thread.
pub(super) struct Launcher(Arc<Queue>);

impl Launcher {
    /// Has the thread call `launch`, with a hold for the child to keep.
    pub(super) fn run(launch: impl FnOnce(Arc<Self>) + Send + 'static) -> io::Result<()> {
        let launcher = Self::hold()?;
        let queue = Arc::clone(&launcher.0);
        queue.push(Some(Box::new(move || launch(launcher))));
        Ok(())
    }

    fn hold() -> io::Result<Arc<Self>> {
        static RUNNING: PerProcess<Mutex<Weak<Launcher>>> = PerProcess::new();
        let mut running = lock(RUNNING.get());
        if let Some(launcher) = running.upgrade() {
            return Ok(launcher);
        }
        let launcher = Arc::new(Self(Arc::default()));
        let queue = Arc::clone(&launcher.0);
        spawn("mcp-sansio-launch", move || {
            while let Some(job) = queue.take() {
                let _ = catch_unwind(AssertUnwindSafe(job));
            }
        })?;
        *running = Arc::downgrade(&launcher);
        Ok(launcher)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.0.push(None);
    }
}

/// `None` ends the thread.
#[derive(Default)]
struct Queue {
    jobs: Mutex<VecDeque<Option<Job>>>,
    changed: Condvar,
}

impl Queue {
    fn push(&self, job: Option<Job>) {
        lock(&self.jobs).push_back(job);
        self.changed.notify_one();
    }

    fn take(&self) -> Option<Job> {
        let waited = self.changed.wait_while(lock(&self.jobs), |jobs| jobs.is_empty());
        waited.unwrap_or_else(PoisonError::into_inner).pop_front()?
    }
}
