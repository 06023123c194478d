//! A shutdown under way.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

#[cfg(feature = "record")]
use futures_channel::oneshot;
use mcp_sansio::CallId;

use crate::hub::News;
use crate::reactor;
use crate::shared::Shared;

/// A [`close`](crate::Client::close) that has begun. It ends when the server has been shut down, and
/// any tokens that are being issued have been saved. If dropped, it carries on in the background.
#[derive(Debug)]
#[must_use = "the server is not shut down in order unless this is awaited"]
pub struct Closing {
    shared: Arc<Shared>,
    id: CallId,
    /// After the shutdown, the wait for a recording to be written.
    #[cfg(feature = "record")]
    flushed: Option<oneshot::Receiver<()>>,
}

impl Closing {
    pub(crate) fn begin(shared: &Arc<Shared>) -> Self {
        let id = shared.update(|hub, now| hub.close(now));
        Self {
            shared: Arc::clone(shared),
            id,
            #[cfg(feature = "record")]
            flushed: None,
        }
    }

    /// Blocks this thread until the session is closed. From code that the client's I/O runs, such as
    /// a waker, it returns at once rather than deadlock.
    pub fn wait(mut self) {
        if reactor::may_block() {
            reactor::block_on(|cx, _| Pin::new(&mut self).poll(cx));
        }
    }
}

impl Future for Closing {
    type Output = ();

    #[cfg_attr(not(feature = "record"), expect(unused_mut))]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.shared.is_inherited() {
            return Poll::Ready(());
        }
        #[cfg(feature = "record")]
        if let Some(flushed) = &mut self.flushed {
            return Pin::new(flushed).poll(cx).map(drop);
        }
        let News::Result(_) = self.shared.lock().collect(self.id, cx.waker()) else {
            return Poll::Pending;
        };
        #[cfg(feature = "record")]
        {
            let flushed = self.shared.lock().recorder.as_ref().and_then(|it| it.flush());
            if let Some(flushed) = flushed {
                return Pin::new(self.flushed.insert(flushed)).poll(cx).map(drop);
            }
        }
        Poll::Ready(())
    }
}

impl Drop for Closing {
    fn drop(&mut self) {
        let hub = &mut *self.shared.lock();
        hub.slots.remove(self.id, &mut hub.due);
    }
}
