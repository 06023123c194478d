//! A call under way.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use mcp_sansio::model::{FromResult, LogMessage, Progress, Task};
use mcp_sansio::{CallId, Delivery, Error, ErrorKind, Event, Instant, Json, Notification, Request};

use crate::hold::Hold;
use crate::hub::Hub;
use crate::reactor::{self, Waiter};
use crate::shared::Shared;
use crate::waiting::Waiting;

/// Turns a call's raw result into what its caller asked for.
pub(crate) type Finish<T> = fn(&Arc<Shared>, CallId, &Json) -> Result<T, Error>;

pub(crate) fn decode<T: FromResult>(
    shared: &Arc<Shared>,
    _: CallId,
    result: &Json,
) -> Result<T, Error> {
    T::from_result(result, &mut |repair| shared.announce(&Event::Diagnostic(repair)))
}

/// A call that has begun. Await it on any executor, or [`wait`](Self::wait) for it on any thread.
///
/// It makes progress whether or not it is polled. Dropping it cancels it.
///
/// Its callbacks are run by whoever awaits it, in order and before the result is returned. They also
/// get what came before they were attached. A notification that no callback takes goes to
/// [`Client::watch`](crate::Client::watch), and so do those that slow callbacks have not got to by
/// the call's deadline.
#[must_use = "dropping a call cancels it"]
pub struct Call<T> {
    pub(crate) waiting: Waiting,
    finish: Finish<T>,
}

impl<T: FromResult> Call<T> {
    pub(crate) fn request(hold: &Arc<Hold>, blocks: bool, request: Request<T>) -> Self {
        let (_, total_timeout) = hold.shared.timeouts.timeouts_of(&request);
        #[cfg(feature = "tracing")]
        let method = tracing::enabled!(tracing::Level::DEBUG).then(|| request.method().to_owned());
        let mut deadline = None;
        let mut call = Self::begin(hold, blocks, decode, |hub, now| {
            deadline = total_timeout.map(|total| now + total);
            hub.session.request(now, request)
        });
        call.waiting.deadline = deadline;
        #[cfg(feature = "tracing")]
        method.inspect(|method| crate::trace::call(call.id(), method));
        call
    }
}

impl<T> Call<T> {
    pub(crate) fn begin(
        hold: &Arc<Hold>,
        blocks: bool,
        finish: Finish<T>,
        start: impl FnOnce(&mut Hub, Instant) -> CallId,
    ) -> Self {
        let id = hold.shared.begin_call(blocks, start);
        Self { waiting: Waiting::new(Arc::clone(hold), id), finish }
    }

    /// Runs `callback` for each report of the call's progress.
    pub fn on_progress(self, callback: impl FnMut(Progress) + Send + 'static) -> Self {
        self.listen(Notification::progress, callback)
    }

    /// Runs `callback` for each log message that belongs to the call. Over HTTP, each call has a stream
    /// of its own. Elsewhere a message has to name the call's task or progress token.
    pub fn on_log(self, callback: impl FnMut(LogMessage) + Send + 'static) -> Self {
        self.listen(Notification::log_message, callback)
    }

    /// Runs `callback` each time the server announces the status of the task that the call became.
    pub fn on_task(self, callback: impl FnMut(Task) + Send + 'static) -> Self {
        self.listen(Notification::task, callback)
    }

    /// Runs `callback` for each notification that [belongs to the call](Notification::call), of any
    /// method. The other callbacks still get theirs.
    pub fn on_notification(self, callback: impl FnMut(Notification) + Send + 'static) -> Self {
        self.listen(|note| Some(note.clone()), callback)
    }

    fn listen<N: 'static>(
        mut self,
        read: fn(&Notification) -> Option<N>,
        mut callback: impl FnMut(N) + Send + 'static,
    ) -> Self {
        self.waiting.listen(Box::new(move |note| read(note).map(&mut callback).is_some()));
        self
    }

    /// The id by which [`Notification::call`] and [`Asking::call`](crate::Asking::call) name it.
    pub fn id(&self) -> CallId {
        self.waiting.id
    }

    /// A way to cancel the call while something else awaits it.
    pub fn canceller(&self) -> Canceller {
        Canceller { shared: Arc::clone(self.waiting.shared()), id: self.id() }
    }

    /// Blocks this thread until the call ends. That is safe inside an async runtime too, though it
    /// holds up the thread's other tasks. A connection of `streams` that lives on that runtime may be one.
    ///
    /// # Errors
    /// The call's own. Also [`InvalidInput`](ErrorKind::InvalidInput), rather than a deadlock, from
    /// code that the client's I/O runs, such as a waker.
    pub fn wait(mut self) -> Result<T, Error> {
        if reactor::may_block() {
            self.waiting.shared().will_block(self.id());
            return reactor::block_on(|cx, parker| self.poll_as(cx, Waiter::Blocked(parker)));
        }
        self.canceller().cancel();
        let outcome = self.poll_as(&mut Context::from_waker(Waker::noop()), Waiter::Awaiting);
        let delivery = match outcome {
            Poll::Ready(Err(error)) if error.kind() == ErrorKind::Cancelled => error.delivery(),
            Poll::Ready(outcome) => return outcome,
            Poll::Pending => Delivery::MayHaveRun,
        };
        let message = "a blocking call can't be made from code that the client's I/O runs";
        Err(Error::new(ErrorKind::InvalidInput, message).with_delivery(delivery))
    }

    fn poll_as(&mut self, cx: &mut Context<'_>, waiter: Waiter<'_>) -> Poll<Result<T, Error>> {
        let result = ready!(self.waiting.poll(cx, waiter))?;
        let outcome = (self.finish)(self.waiting.shared(), self.id(), &result);
        self.waiting.is_settled = outcome.is_ok();
        Poll::Ready(outcome)
    }
}

impl<T> Future for Call<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_as(cx, Waiter::Awaiting)
    }
}

impl<T> fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("id", &self.id()).finish_non_exhaustive()
    }
}

/// Cancels one [`Call`] from anywhere.
#[derive(Clone, Debug)]
pub struct Canceller {
    shared: Arc<Shared>,
    id: CallId,
}

impl Canceller {
    /// Ends the call with [`Cancelled`](mcp_sansio::ErrorKind::Cancelled) and tells the server.
    /// Does nothing if the call has ended.
    pub fn cancel(&self) {
        self.shared.update(|hub, now| {
            if hub.slots.is_unfinished(self.id) {
                hub.session.cancel(now, self.id);
            }
        });
    }
}
