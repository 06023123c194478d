//! Something that happens once, and that tasks and threads can wait for.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;
use std::time::Duration;

use event_listener::{Event, Listener};

#[derive(Default)]
pub(crate) struct Flag {
    is_raised: AtomicBool,
    event: Event,
}

impl Flag {
    pub(crate) fn raise(&self) {
        self.is_raised.store(true, SeqCst);
        self.event.notify(usize::MAX);
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.is_raised.load(SeqCst)
    }

    pub(crate) async fn raised(&self) {
        let listener = self.event.listen();
        if !self.is_raised() {
            listener.await;
        }
    }

    /// Blocks for at most `limit`, and says whether it is raised.
    pub(crate) fn wait(&self, limit: Duration) -> bool {
        let listener = self.event.listen();
        self.is_raised() || listener.wait_timeout(limit).is_some()
    }

    /// Polls `work` until it is done or the flag is raised. Work that is ready at once costs no listener.
    pub(crate) async fn unless<T>(&self, mut work: Pin<&mut impl Future<Output = T>>) -> Option<T> {
        let mut raised = pin!(self.raised());
        poll_fn(|cx| {
            if self.is_raised() {
                return Poll::Ready(None);
            }
            match work.as_mut().poll(cx) {
                Poll::Ready(output) => Poll::Ready(Some(output)),
                Poll::Pending => raised.as_mut().poll(cx).map(|()| None),
            }
        })
        .await
    }
}
