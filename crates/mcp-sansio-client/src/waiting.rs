//! Waiting for a call's raw result: running its callbacks, and doing the I/O meanwhile.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use mcp_sansio::{CallId, Delivery, Error, ErrorKind, Event, Instant, Json, Notification};

use crate::baton::Claim;
use crate::fork::Generation;
use crate::hold::Hold;
use crate::hub::News;
use crate::reactor::Waiter;
use crate::shared::Shared;

/// How many notifications one poll hands out before it lets the runtime's other tasks run.
const NOTES_PER_POLL: usize = 64;

/// The time that callbacks get even past the deadline, so that quick ones miss nothing.
const LAST_CALLBACKS: Duration = Duration::from_millis(100);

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
    /// When its caller first saw it ended, with notifications still to hand out.
    ended_at: Option<Instant>,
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
            ended_at: None,
            #[cfg(feature = "validate")]
            check: None,
            is_settled: false,
        }
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.hold.shared
    }

    pub(crate) fn listen(&mut self, listener: Listener) {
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
                News::Note(note, ending) => self.deliver(&note, ending),
                News::Result(result) => {
                    waiter.stop_watching();
                    shared.leave(&mut self.claim);
                    return Poll::Ready(result);
                }
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn deliver(&mut self, note: &Event, ending: Option<Result<(), ErrorKind>>) {
        let is_late = ending.is_some_and(|ending| self.is_late(ending));
        let is_taken = !is_late
            && matches!(note, Event::Notification(note)
                if self.listeners.iter_mut().fold(false, |taken, listen| listen(note) | taken));
        if !is_taken {
            self.shared().announce(note);
        }
    }

    /// Whether the callbacks of a call that has ended have had all the time that it can give them.
    fn is_late(&mut self, ending: Result<(), ErrorKind>) -> bool {
        let now = self.shared().now();
        let is_overdue = matches!(ending, Err(ErrorKind::Timeout | ErrorKind::Cancelled))
            || self.deadline.is_some_and(|deadline| deadline <= now);
        *self.ended_at.get_or_insert(now) + LAST_CALLBACKS <= now && is_overdue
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
            self.hold.shared.leave(&mut self.claim);
            self.hold.shared.update(|hub, now| hub.forget(now, self.id));
        }
    }
}
