//! A shutdown under way.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use mcp_sansio::CallId;

use crate::flag::Flag;
use crate::hub::Place;
use crate::park;
use crate::shared::Shared;

/// A [`close`](crate::Client::close) that has begun. It ends when the server has been shut down and
/// the driver's thread is gone, which waits for any tokens that are being issued to be saved. If
/// dropped, it carries on in the background.
#[derive(Debug)]
#[must_use = "the server may outlive the program unless this is awaited"]
pub struct Closing {
    shared: Arc<Shared>,
    id: CallId,
    /// After the shutdown, the wait for a recording to be written.
    flushed: Option<Arc<Flag>>,
}

impl Closing {
    pub(crate) fn begin(shared: &Arc<Shared>) -> Self {
        Self {
            shared: Arc::clone(shared),
            id: shared.update(|hub, now| hub.close(now)),
            flushed: None,
        }
    }

    /// Blocks this thread until the session is closed. If a [hosted driver](crate::Driver) needs
    /// this thread, it returns early rather than deadlock, and the driver finishes later.
    pub fn wait(mut self) {
        let _ = park::wait(&Arc::clone(&self.shared), None, |cx| Pin::new(&mut self).poll(cx));
    }

    fn poll_shutdown(&self, cx: &Context<'_>) -> Poll<()> {
        let finished_thread = {
            let hub = &mut *self.shared.lock();
            if hub.collect(self.id, cx.waker()).result.is_none() {
                return Poll::Pending;
            }
            // An executor may poll this from within a wake-up, and so on that very thread.
            let finished = hub.driver.place == Place::Nowhere && !park::is_driving(&self.shared);
            hub.driver.thread.take_if(|_| finished)
        };
        // It has only to return, so this is brief. Had it panicked, its callers were told.
        let _ = finished_thread.map(std::thread::JoinHandle::join);
        Poll::Ready(())
    }
}

impl Future for Closing {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.flushed.is_none() {
            ready!(self.poll_shutdown(cx));
            #[cfg(feature = "record")]
            let flushed = self.shared.lock().recorder.as_ref().and_then(|it| it.flush());
            #[cfg(not(feature = "record"))]
            let flushed = None;
            self.flushed = flushed;
        }
        self.flushed.as_ref().map_or(Poll::Ready(()), |flushed| flushed.poll(cx))
    }
}

impl Drop for Closing {
    fn drop(&mut self) {
        let hub = &mut *self.shared.lock();
        hub.slots.remove(self.id, &mut hub.due);
    }
}
