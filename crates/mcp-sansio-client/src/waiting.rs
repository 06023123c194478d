//! Waiting for a call's raw result: running its callbacks, and doing the I/O meanwhile.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use mcp_sansio::{CallId, Delivery, Error, ErrorKind, Event, Instant, Json, Notification};

use crate::baton::Claim;
use crate::fork::Generation;
use crate::hold::Hold;
use crate::hub::{Hub, News};
use crate::reactor::Waiter;
use crate::shared::Shared;

/// How many notifications one poll hands out before it lets the runtime's other tasks run.
const NOTES_PER_POLL: usize = 64;

/// The time that a call's callbacks get in all, even past its deadline. So quick ones miss nothing,
/// however late the call is awaited.
const CALLBACK_ALLOWANCE: Duration = Duration::from_millis(100);

/// Says whether it took the notification.
type Listener = Box<dyn FnMut(&Notification) -> bool + Send>;

/// A step between a call's result and its caller.
#[cfg(feature = "validate")]
pub(crate) trait Check: Send {
    /// Gives the result, which `poll_result` yields, once it has passed.
    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        poll_result: &mut dyn FnMut(&Context<'_>) -> Poll<Result<Json, Error>>,
    ) -> Poll<Result<Json, Error>>;
}

/// Dropping it cancels the call.
pub(crate) struct Waiting {
    hold: Arc<Hold>,
    pub(crate) id: CallId,
    claim: Claim,
    made_in: Generation,
    listeners: Vec<Listener>,
    /// When its total timeout passes.
    pub(crate) deadline: Option<Instant>,
    spent_in_callbacks: Duration,
    #[cfg(feature = "validate")]
    pub(crate) check: Option<Box<dyn Check>>,
    /// The session has nothing left of this call to cancel.
    pub(crate) is_settled: bool,
}

impl Waiting {
    pub(crate) fn new(hold: Arc<Hold>, id: CallId) -> Self {
        Self {
            hold,
            id,
            claim: Claim::CALLER,
            made_in: Generation::current(),
            listeners: Vec::new(),
            deadline: None,
            spent_in_callbacks: Duration::ZERO,
            #[cfg(feature = "validate")]
            check: None,
            is_settled: false,
        }
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.hold.shared
    }

    pub(crate) fn listen(&mut self, listener: Listener) {
        if self.listeners.is_empty() && !self.shared().is_inherited() {
            self.hold.shared.update(Hub::note_callback);
        }
        self.listeners.push(listener);
    }

    pub(crate) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        mut waiter: Waiter<'_>,
    ) -> Poll<Result<Json, Error>> {
        if self.shared().is_inherited() {
            return Poll::Ready(Err(self.inherited()));
        }
        #[cfg(feature = "validate")]
        if let Some(mut check) = self.check.take() {
            let outcome = check.poll(cx, &mut |cx| self.poll_result(cx, &mut waiter));
            self.check = Some(check);
            return outcome;
        }
        self.poll_result(cx, &mut waiter)
    }

    fn poll_result(
        &mut self,
        cx: &Context<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Poll<Result<Json, Error>> {
        let mut has_helped = false;
        for _ in 0..NOTES_PER_POLL {
            let shared = &self.hold.shared;
            let news = shared.lock().collect(self.id, cx.waker());
            match news {
                News::Nothing { .. } if has_helped => return Poll::Pending,
                News::Nothing { in_company } => {
                    if !shared.help(&mut self.claim, cx.waker(), waiter, Some(self.id), in_company)
                    {
                        return Poll::Pending;
                    }
                    has_helped = true;
                }
                News::Note { note, was_cut_short } => {
                    // A callback may take its time, or make a call of its own.
                    if !self.listeners.is_empty() {
                        waiter.stop_watching();
                        shared.leave(&self.claim);
                    }
                    self.deliver(&note, was_cut_short);
                }
                News::Result(result) => {
                    waiter.stop_watching();
                    shared.leave(&self.claim);
                    return Poll::Ready(result);
                }
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// `was_cut_short` says that the call has timed out or been cancelled since `note` came.
    fn deliver(&mut self, note: &Event, was_cut_short: bool) {
        let began = self.shared().now();
        let is_overdue = was_cut_short || self.deadline.is_some_and(|deadline| deadline <= began);
        let is_taken = (!is_overdue || self.spent_in_callbacks < CALLBACK_ALLOWANCE)
            && matches!(note, Event::Notification(note)
                if self.listeners.iter_mut().fold(false, |taken, listen| listen(note) | taken));
        self.spent_in_callbacks += self.shared().now() - began;
        if !is_taken {
            self.shared().announce(note);
        }
    }

    fn inherited(&self) -> Error {
        let message = "the client belongs to the process that this one was forked from; \
                       make a new client after the fork";
        let is_new = self.made_in == Generation::current();
        let delivery = if is_new { Delivery::NotRun } else { Delivery::MayHaveRun };
        Error::new(ErrorKind::Closed, message).with_delivery(delivery)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if !self.is_settled {
            self.hold.shared.update(|hub, now| hub.forget(now, self.id));
            self.hold.shared.leave(&self.claim);
        }
    }
}
