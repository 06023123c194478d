//! A thread for blocking jobs, whose answers can be polled.

use std::io;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll, ready};

use futures_channel::oneshot;

use crate::sync::spawn;

/// A thread that does one job at a time, which is what gives back-pressure.
pub(super) struct Worker<Job, T> {
    jobs: mpsc::Sender<(Job, oneshot::Sender<io::Result<T>>)>,
    answer: Option<oneshot::Receiver<io::Result<T>>>,
}

impl<Job: Send + 'static, T: Default + Send + 'static> Worker<Job, T> {
    pub(super) fn start(
        mut work: impl FnMut(Job) -> io::Result<T> + Send + 'static,
    ) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let worker = Self { jobs, answer: None };
        let serve = move |(job, outcome): (Job, oneshot::Sender<_>)| drop(outcome.send(work(job)));
        spawn("mcp-sansio-blocking-io", move || queue.into_iter().for_each(serve))?;
        Ok(worker)
    }

    pub(super) fn submit(&mut self, job: Job) {
        let (outcome, answer) = oneshot::channel();
        // If the thread has panicked, the answer says so.
        let _ = self.jobs.send((job, outcome));
        self.answer = Some(answer);
    }

    /// Whether there is no job whose answer is still to be taken.
    pub(super) fn is_idle(&self) -> bool {
        self.answer.is_none()
    }

    /// Ready at once if there is no job.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<T>> {
        let Some(answer) = &mut self.answer else { return Poll::Ready(Ok(T::default())) };
        let outcome = ready!(Pin::new(answer).poll(cx));
        self.answer = None;
        Poll::Ready(outcome.unwrap_or_else(panicked))
    }
}

pub(super) fn panicked<T>(_: oneshot::Canceled) -> io::Result<T> {
    Err(io::Error::other("it panicked"))
}
