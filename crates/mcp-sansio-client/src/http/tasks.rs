//! Running the user's async code, which is never polled in a turn.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use crate::io::{BoxFuture, Executor};
use crate::reactor::block_on;
use crate::sync;

/// Runs `task` on the user's runtime, or else on a thread of its own.
pub(crate) fn spawn(
    executor: Option<Arc<dyn Executor>>,
    task: BoxFuture<'static, ()>,
) -> io::Result<()> {
    let left = match &executor {
        Some(executor) => executor.spawn(task),
        None => Some(task),
    };
    let Some(task) = left else { return Ok(()) };
    sync::spawn("mcp-sansio-task", move || drop(finish(executor.as_deref(), task)))
}

/// Blocks this thread on `task`, inside the user's runtime.
pub(crate) fn finish<F: Future>(executor: Option<&dyn Executor>, task: F) -> io::Result<F::Output> {
    let (mut task, mut outcome) = (pin!(task), None);
    let mut run = || outcome = Some(block_on(|cx, _| task.as_mut().poll(cx)));
    match executor {
        Some(executor) => executor.enter(&mut run)?,
        None => run(),
    }
    outcome.ok_or_else(|| io::Error::other("the runtime did not run it"))
}

/// `task`'s output, unless `end` comes first. That is polled first, so a task that is no longer
/// wanted does nothing more.
pub(crate) async fn until<F: Future>(end: impl Future, task: F) -> Option<F::Output> {
    let (mut end, mut task) = (pin!(end), pin!(task));
    poll_fn(|cx| match end.as_mut().poll(cx).is_ready() {
        true => Poll::Ready(None),
        false => task.as_mut().poll(cx).map(Some),
    })
    .await
}
