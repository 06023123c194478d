//! A waiter that lends its runtime to a session for good.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use mcp_sansio::{Error, ErrorKind};

use crate::baton::Claim;
use crate::reactor::{self, Waiter};
use crate::shared::Shared;

/// A session's I/O, for you to run: see [`Builder::build_hosted`](crate::Builder::build_hosted).
///
/// Spawn it on the adapter's runtime, or [`run`](Self::run) it on a thread. It ends once the last
/// client has been dropped and the server has been shut down.
///
/// If it is dropped before then, so is the connection. The calls under way fail, each saying whether
/// it can have run, and the client goes on as one that is not hosted.
#[derive(Debug)]
#[must_use = "dropping the driver fails the calls under way"]
pub struct Driver {
    shared: Arc<Shared>,
    claim: Claim,
}

impl Driver {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, claim: Claim::HOST }
    }

    /// Runs the driver to its end on this thread.
    pub fn run(mut self) {
        reactor::block_on(|cx, parker| self.poll_as(cx, Waiter::Blocked(parker)));
    }

    fn poll_as(&mut self, cx: &Context<'_>, mut waiter: Waiter<'_>) -> Poll<()> {
        self.shared.help(&mut self.claim, cx.waker(), &mut waiter, None, false);
        let hub = &mut *self.shared.lock();
        if hub.is_over() {
            return Poll::Ready(());
        }
        hub.due.register(&mut hub.host, cx.waker());
        Poll::Pending
    }
}

impl Future for Driver {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_as(cx, Waiter::Awaiting)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.shared.leave(&self.claim);
        self.shared.update(|hub, now| {
            hub.due.wake(&mut hub.host);
            if !hub.is_over() {
                let cause = "the client's driver was dropped";
                hub.abort(now, &Error::new(ErrorKind::ConnectionClosed, cause));
            }
        });
    }
}
