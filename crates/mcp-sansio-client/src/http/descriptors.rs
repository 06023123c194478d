//! Sharing too few file descriptors among the sessions of a process.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use rustix::io::Errno;

use crate::fork::PerProcess;
use crate::reactor::Timer;
use crate::sync::{Mutex, lock};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// If no connection closes for this long, they may all be streams that never will.
const PATIENCE: Duration = Duration::from_secs(30);

static LEDGER: PerProcess<Ledger> = PerProcess::new();

#[derive(Default)]
struct Ledger {
    open: AtomicUsize,
    closed: AtomicUsize,
    /// By address.
    spares: Mutex<BTreeMap<usize, Weak<dyn Spare>>>,
}

/// Connections that are open only in case they are needed.
pub(super) trait Spare: Send + Sync {
    fn close(&self);
}

/// Has `spare` closed, once, if descriptors run out.
pub(super) fn offer(spare: &Arc<impl Spare + 'static>) {
    lock(&LEDGER.get().spares).insert(Arc::as_ptr(spare).addr(), Arc::downgrade(spare) as _);
}

pub(super) fn withdraw(spare: &Arc<impl Spare>) {
    lock(&LEDGER.get().spares).remove(&Arc::as_ptr(spare).addr());
}

/// Counts a connection for as long as it is held.
pub(super) struct InUse(());

impl InUse {
    pub(super) fn new() -> Self {
        LEDGER.get().open.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        LEDGER.get().closed.fetch_add(1, Relaxed);
        LEDGER.get().open.fetch_sub(1, Relaxed);
    }
}

/// How many calls one session may have in flight. A quarter of the descriptors is left to the host.
pub(crate) fn max_calls() -> usize {
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return usize::try_from(limit - limit / 4).unwrap_or(usize::MAX);
    }
    usize::MAX
}

pub(super) fn is_shortage(error: &io::Error) -> bool {
    let errno = Errno::from_io_error(error);
    #[cfg(unix)]
    if errno == Some(Errno::NFILE) {
        return true;
    }
    errno == Some(Errno::MFILE)
}

/// The system's error if it can't give two descriptors now. For work that hides why it failed.
pub(super) fn shortage() -> Option<io::Error> {
    io::pipe().err().filter(is_shortage)
}

/// Repeats `attempt` while it lacks a descriptor and another connection can be expected to free one.
pub(super) async fn wait_for_turn<T, F>(attempt: impl Fn() -> F) -> io::Result<T>
where
    F: Future<Output = io::Result<T>>,
{
    let (ledger, mut pause) = (LEDGER.get(), FIRST_PAUSE);
    let (mut closed, mut since) = (ledger.closed.load(Relaxed), Instant::now());
    loop {
        let shortage = match attempt().await {
            Err(error) if is_shortage(&error) => error,
            outcome => return outcome,
        };
        let spare = lock(&ledger.spares).pop_first();
        if let Some((_, spare)) = spare {
            spare.upgrade().inspect(|spare| spare.close());
            continue;
        }
        let has_others = ledger.open.load(Relaxed) > 0;
        if std::mem::replace(&mut closed, ledger.closed.load(Relaxed)) != closed {
            since = Instant::now();
        } else if !has_others || since.elapsed() > PATIENCE {
            return Err(shortage);
        }
        let (mut timer, until) = (Timer::new()?, Instant::now() + pause);
        poll_fn(|cx| timer.poll_until(cx.waker(), until)).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
