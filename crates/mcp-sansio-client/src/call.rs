//! A call under way.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use mcp_sansio::model::{LogMessage, Progress, Task};
use mcp_sansio::{CallId, Delivery, Error, Event, Json, Notification};

use crate::hub::Backlog;
use crate::park;
use crate::shared::{Hold, Shared};

/// Turns a call's raw result into what its caller asked for.
pub(crate) type Finish<T> = fn(&Arc<Shared>, CallId, &Json) -> Result<T, Error>;

/// Says whether it took the notification.
type Listener = Box<dyn FnMut(&Notification) -> bool + Send>;

/// A call that has begun. Await it on any executor, or [`wait`](Self::wait) for it on any thread.
///
/// It makes progress whether or not it is polled. Dropping it cancels it.
///
/// Its callbacks are run by whoever awaits it, in order and before the result is returned. They also
/// get what came before they were attached. A notification that no callback takes goes to
/// [`Client::watch`](crate::Client::watch).
#[must_use = "dropping a call cancels it"]
pub struct Call<T> {
    hold: Arc<Hold>,
    id: CallId,
    finish: Finish<T>,
    listeners: Vec<Listener>,
    #[cfg(feature = "validate")]
    check: crate::validate::Check,
    /// The session has nothing left of this call to cancel.
    settled: bool,
}

impl<T> Call<T> {
    pub(crate) fn new(hold: Arc<Hold>, id: CallId, finish: Finish<T>) -> Self {
        Self {
            hold,
            id,
            finish,
            listeners: Vec::new(),
            #[cfg(feature = "validate")]
            check: crate::validate::Check::None,
            settled: false,
        }
    }

    #[cfg(feature = "validate")]
    pub(crate) fn checked(mut self, check: crate::validate::Check) -> Self {
        self.check = check;
        self
    }

    /// Runs `callback` for each report of the call's progress.
    pub fn on_progress(self, callback: impl FnMut(Progress) + Send + 'static) -> Self {
        self.listen(Notification::progress, callback)
    }

    /// Runs `callback` for each log message that belongs to the call. Only HTTP, where each call has
    /// a stream of its own, tells which those are.
    pub fn on_log(self, callback: impl FnMut(LogMessage) + Send + 'static) -> Self {
        self.listen(Notification::log_message, callback)
    }

    /// Runs `callback` each time the server announces the status of the task that the call became.
    pub fn on_task(self, callback: impl FnMut(Task) + Send + 'static) -> Self {
        self.listen(Notification::task, callback)
    }

    fn listen<N: 'static>(
        mut self,
        read: fn(&Notification) -> Option<N>,
        mut callback: impl FnMut(N) + Send + 'static,
    ) -> Self {
        self.listeners.push(Box::new(move |note| read(note).map(&mut callback).is_some()));
        self
    }

    /// The id by which [`Notification::call`] and [`Asking::call`](crate::Asking::call) name it.
    pub fn id(&self) -> CallId {
        self.id
    }

    /// A way to cancel the call while something else awaits it.
    pub fn canceller(&self) -> Canceller {
        Canceller { shared: Arc::clone(&self.hold.shared), id: self.id }
    }

    /// Blocks this thread until the call ends. That is safe inside an async runtime too, though it
    /// holds up the thread's other tasks.
    ///
    /// # Errors
    /// The call's own. Also [`InvalidInput`](mcp_sansio::ErrorKind::InvalidInput), rather than a
    /// deadlock, if a [hosted driver](crate::Driver) needs this thread or has stopped running.
    pub fn wait(mut self) -> Result<T, Error> {
        let shared = Arc::clone(&self.hold.shared);
        park::wait(&shared, None, |cx| Pin::new(&mut self).poll(cx)).unwrap_or_else(|stalled| {
            shared.update(|hub, now| hub.fail(now, self.id, &stalled));
            match Pin::new(&mut self).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(outcome) => outcome,
                Poll::Pending => Err(stalled.with_delivery(Delivery::Answered)),
            }
        })
    }
}

/// Takes a call's result if it has come, having handed out the notifications that came first.
fn poll_result(
    shared: &Shared,
    id: CallId,
    listeners: &mut [Listener],
    cx: &Context<'_>,
) -> Poll<Result<Json, Error>> {
    let news = shared.lock().collect(id, cx.waker());
    if let Some(notes) = news.notes {
        deliver(shared, *notes, listeners);
        // A callback that blocks can use up a wake-up that was meant for this call.
        cx.waker().wake_by_ref();
    }
    news.result.map_or(Poll::Pending, Poll::Ready)
}

fn deliver(shared: &Shared, notes: Backlog<Event>, listeners: &mut [Listener]) {
    for event in notes {
        let taken = matches!(&event, Event::Notification(note)
            if listeners.iter_mut().fold(false, |taken, listen| listen(note) | taken));
        if !taken {
            shared.announce(&event);
        }
    }
}

impl<T> Future for Call<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let call = &mut *self;
        let shared = &call.hold.shared;
        #[cfg(not(feature = "validate"))]
        let result = ready!(poll_result(shared, call.id, &mut call.listeners, cx));
        #[cfg(feature = "validate")]
        let result =
            ready!(call.check.poll(&call.hold, cx, |cx| {
                poll_result(shared, call.id, &mut call.listeners, cx)
            }));
        let outcome = result.and_then(|json| (call.finish)(shared, call.id, &json));
        call.settled = outcome.is_ok();
        Poll::Ready(outcome)
    }
}

impl<T> Drop for Call<T> {
    fn drop(&mut self) {
        if !self.settled {
            self.hold.shared.update(|hub, now| hub.forget(now, self.id));
        }
    }
}

impl<T> fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("id", &self.id).finish_non_exhaustive()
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
