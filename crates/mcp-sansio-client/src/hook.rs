//! Runs a hook of the user's, which may block or panic, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_channel::oneshot;

use crate::sync::spawn;

/// A thread that never returns can't be stopped, but it can be kept from having ever more company.
const MAX_STRAGGLERS: usize = 256;

/// Why a handler or a hook failed. For a handler, the server is sent its message, and an
/// [`RpcError`](crate::RpcError) is sent whole.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

/// Ends when nobody waits for a hook's answer any more.
pub(crate) type Abandoned = oneshot::Receiver<()>;

/// The threads of one hook.
#[derive(Clone, Default)]
pub(crate) struct Runs {
    running: Arc<AtomicUsize>,
    awaited: Arc<AtomicUsize>,
}

impl Runs {
    /// A failure's cause names the hook.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        name: &str,
        hook: impl FnOnce(Abandoned) -> Result<T, HandlerError> + Send + 'static,
    ) -> Result<T, String> {
        if self.running.load(Relaxed) >= self.awaited.load(Relaxed) + MAX_STRAGGLERS {
            return Err(format!("{MAX_STRAGGLERS} earlier runs of {name} have not returned"));
        }
        let (_awaited, running) = (Count::new(&self.awaited), Count::new(&self.running));
        let ((tell, told), (_wanted, abandoned)) = (oneshot::channel(), oneshot::channel());
        let started = spawn("mcp-sansio-hook", move || {
            let _running = running;
            // An error is the user's code too, so it is worded and dropped here.
            let run = || tell.send(hook(abandoned).map_err(|cause| cause.to_string()));
            drop(catch_unwind(AssertUnwindSafe(run)));
        });
        started.map_err(|cause| format!("{name} can't be started: {cause}"))?;
        let outcome = told.await.unwrap_or_else(|_| Err("it panicked".into()));
        outcome.map_err(|cause| format!("{name} failed: {cause}"))
    }
}

struct Count(Arc<AtomicUsize>);

impl Count {
    fn new(count: &Arc<AtomicUsize>) -> Self {
        count.fetch_add(1, Relaxed);
        Self(Arc::clone(count))
    }
}

impl Drop for Count {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::RwLock;
    use std::task::{Context, Poll, Waker};

    use super::*;

    #[test]
    fn only_runs_that_nobody_waits_for_count_towards_the_limit() {
        static GATE: RwLock<()> = RwLock::new(());
        let (runs, _shut) = (Runs::default(), GATE.write().unwrap());
        let cx = &mut Context::from_waker(Waker::noop());
        let stuck = || runs.run("it", |_| Ok(GATE.read().is_ok()));
        let mut awaited = Vec::from_iter((0..=MAX_STRAGGLERS).map(|_| Box::pin(stuck())));
        assert!(awaited.iter_mut().all(|run| run.as_mut().poll(cx).is_pending()));
        drop(awaited);
        let refusal = "256 earlier runs of it have not returned";
        assert_eq!(pin!(stuck()).poll(cx), Poll::Ready(Err(refusal.into())));
    }
}
