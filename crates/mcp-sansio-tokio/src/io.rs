//! Borrowing the caller's tokio runtime.

use std::sync::{Arc, Mutex, PoisonError};
use std::{future, io, process, thread};

use mcp_sansio_client::io::{Executor, Io};
use tokio::runtime::{Builder, Handle};

pub(crate) struct Tokio;

impl Io for Tokio {
    #[cfg(unix)]
    fn reactor(&self) -> Option<Box<dyn mcp_sansio_client::io::Reactor>> {
        crate::reactor::current()
    }

    fn executor(&self, blocks: bool) -> Option<Arc<dyn Executor>> {
        // Even with other workers, a blocked one can hold up a task, or the runtime's I/O.
        Some(Arc::new(Runtime(Handle::try_current().ok().filter(|_| !blocks))))
    }
}

/// The caller's runtime, or `None` for the spare one.
struct Runtime(Option<Handle>);

impl Executor for Runtime {
    fn enter(&self, work: &mut dyn FnMut()) -> io::Result<()> {
        let handle = self.0.clone().map_or_else(spare, Ok)?;
        let _inside = handle.enter();
        work();
        Ok(())
    }

    #[cfg(feature = "http")]
    fn spawn(&self, task: Task) -> Option<Task> {
        let Ok(handle) = self.0.clone().map_or_else(spare, Ok) else { return Some(task) };
        let mut unstarted = Unstarted(Some(task));
        handle.spawn(async move {
            if let Some(task) = unstarted.take() {
                task.await;
            }
        });
        None
    }
}

#[cfg(feature = "http")]
type Task = mcp_sansio_client::io::BoxFuture<'static, ()>;

/// Moves to the spare runtime if its own ends first, as a session may outlive its callers' runtimes
/// and still have a stream to open or a goodbye to send.
#[cfg(feature = "http")]
struct Unstarted(Option<Task>);

#[cfg(feature = "http")]
impl Unstarted {
    fn take(&mut self) -> Option<Task> {
        self.0.take()
    }
}

#[cfg(feature = "http")]
impl Drop for Unstarted {
    fn drop(&mut self) {
        self.take().and_then(|task| Some(spare().ok()?.spawn(task)));
    }
}

/// For the async code of callers that block, or have no runtime. It lasts as long as the process, since there
/// is no telling how long that code's tasks and sockets are needed.
pub(crate) fn spare() -> io::Result<Handle> {
    static SPARE: Mutex<Option<(u32, Handle)>> = Mutex::new(None);
    let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    // After a fork, the parent's has no thread.
    if let Some((_, handle)) = spare.as_ref().filter(|(owner, _)| *owner == process::id()) {
        return Ok(handle.clone());
    }
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let thread = thread::Builder::new().name("mcp-sansio-tokio".into());
    thread.spawn(move || runtime.block_on(future::pending::<()>()))?;
    *spare = Some((process::id(), handle.clone()));
    Ok(handle)
}
