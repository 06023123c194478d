//! The host's own HTTP client, in the place of ours.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use bytes::Bytes;
use futures_channel::{mpsc, oneshot};
use futures_core::Stream;
use mcp_sansio::{Channel, HttpRequest, Input};

use super::tasks;
use crate::hook::HandlerError;
use crate::io::{BoxFuture, Executor};

/// An HTTP client of the host's, for [`Server::http_client`](crate::Server::http_client).
pub trait HttpClient: Send + Sync + 'static {
    /// Sends `request` once, passes the head and the body of the response to `response` as they come,
    /// and returns when the body has ended.
    ///
    /// It must not retry, follow a redirect, keep cookies or decompress. The session does what is
    /// needed of those, and only it knows what is safe. It also keeps the deadlines: the future is
    /// dropped to abort the request, which is how a call is cancelled.
    ///
    /// # Errors
    /// If the exchange failed. The call then counts as one that may have run, unless the error is from
    /// [`not_sent`](HttpResponse::not_sent). Leave the URL's path and query out of the message.
    fn send(
        &self,
        request: HttpRequest,
        response: &mut HttpResponse,
    ) -> impl Future<Output = Result<(), HandlerError>> + Send;
}

/// Where an [`HttpClient`] puts a response. Each method waits until the session has room.
#[derive(Debug)]
pub struct HttpResponse {
    channel: Channel,
    inputs: mpsc::Sender<Input>,
    has_head: bool,
    is_unsent: bool,
}

impl HttpResponse {
    /// Gives the final status and the headers. This comes once, before any data.
    pub fn head<N: AsRef<[u8]>, V: AsRef<[u8]>>(
        &mut self,
        status: u16,
        headers: impl IntoIterator<Item = (N, V)>,
    ) -> impl Future<Output = ()> + Send {
        self.has_head = true;
        self.pass(Input::head(self.channel, status, headers))
    }

    /// Gives the next bytes of the body, cut anywhere.
    pub fn data(&mut self, bytes: impl Into<Bytes>) -> impl Future<Output = ()> + Send {
        self.pass(Input::data(self.channel, bytes))
    }

    /// The error to return if it is certain that no byte of the request has left or ever will, as
    /// when connecting failed. The call then counts as not run, and may be sent again.
    pub fn not_sent(&mut self, cause: impl fmt::Display) -> HandlerError {
        self.is_unsent = true;
        cause.to_string().into()
    }

    async fn pass(&mut self, input: Input) {
        // If the session has let go, the task is about to be dropped.
        match poll_fn(|cx| self.inputs.poll_ready(cx)).await {
            Ok(()) => drop(self.inputs.start_send(input)),
            Err(_) => std::future::pending().await,
        }
    }

    async fn end(&mut self, outcome: Result<(), String>) {
        self.pass(match outcome {
            Ok(()) if self.has_head => Input::ended(self.channel),
            Ok(()) => Input::failed(self.channel, "the HTTP client gave no response"),
            Err(cause) if self.is_unsent && !self.has_head => Input::not_sent(self.channel, cause),
            Err(cause) => Input::failed(self.channel, cause),
        })
        .await;
    }
}

/// An [`HttpClient`] of any type. The future is one whole exchange.
pub(crate) type Perform = dyn Fn(HttpRequest, HttpResponse) -> BoxFuture<'static, ()> + Send + Sync;

pub(crate) fn erase(client: impl HttpClient) -> Arc<Perform> {
    let client = Arc::new(client);
    Arc::new(move |request, mut response| {
        let client = Arc::clone(&client);
        Box::pin(async move {
            // Few clients tell when they have a connection.
            response.pass(Input::opened(response.channel)).await;
            let outcome = guard(async {
                client.send(request, &mut response).await.map_err(|cause| cause.to_string())
            })
            .await;
            response.end(outcome).await;
        })
    })
}

/// A panic in the user's code costs this exchange and no more.
async fn guard(sending: impl Future<Output = Result<(), String>>) -> Result<(), String> {
    let mut sending = pin!(sending);
    poll_fn(|cx| {
        catch_unwind(AssertUnwindSafe(|| sending.as_mut().poll(cx)))
            .unwrap_or_else(|_| Poll::Ready(Err("the HTTP client panicked".into())))
    })
    .await
}

/// The session's end of an exchange that the host's client has. Dropping it aborts that.
pub(super) struct Delegated {
    /// First, so that the task finds itself unwanted before it finds nobody listening.
    _wanted: oneshot::Sender<()>,
    inputs: mpsc::Receiver<Input>,
    has_begun: bool,
}

impl Delegated {
    pub(super) fn start(
        client: &Perform,
        channel: Channel,
        request: HttpRequest,
        executor: Option<Arc<dyn Executor>>,
    ) -> Result<Self, String> {
        // Room for `opened`, a head, some data and the end, so that a small reply costs one turn.
        let ((found, inputs), (_wanted, released)) = (mpsc::channel(3), oneshot::channel());
        let response = HttpResponse { channel, inputs: found, has_head: false, is_unsent: false };
        let exchange = client(request, response);
        let task = async { tasks::until(released, exchange).await.unwrap_or_default() };
        let started = tasks::spawn(executor, Box::pin(task));
        started.map_err(|cause| format!("the HTTP client can't be started: {cause}"))?;
        Ok(Self { _wanted, inputs, has_begun: false })
    }

    /// Ready when the exchange is over.
    pub(super) fn poll(
        &mut self,
        channel: Channel,
        cx: &mut Context<'_>,
        inputs: &mut Vec<Input>,
    ) -> Poll<()> {
        // A bounded turn, since the task may be as quick as this thread.
        for _ in 0..8 {
            let cause = "the runtime of the HTTP client has shut down";
            let next = ready!(Pin::new(&mut self.inputs).poll_next(cx));
            let input = match (next, mem::replace(&mut self.has_begun, true)) {
                (Some(input), _) => input,
                (None, true) => Input::failed(channel, cause),
                (None, false) => Input::not_sent(channel, cause),
            };
            let is_last = input.end().is_some();
            inputs.push(input);
            if is_last {
                return Poll::Ready(());
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::task::Waker;

    use super::*;

    struct Endless;

    impl HttpClient for Endless {
        async fn send(
            &self,
            _: HttpRequest,
            response: &mut HttpResponse,
        ) -> Result<(), HandlerError> {
            response.head(200, [("A", "b")]).await;
            for _ in 0..1000 {
                response.data("more").await;
            }
            Ok(())
        }
    }

    /// Keeps its task for the test to poll.
    #[derive(Default)]
    struct ByHand(Mutex<Option<BoxFuture<'static, ()>>>);

    impl Executor for ByHand {
        fn enter(&self, _: &mut dyn FnMut()) -> std::io::Result<()> {
            unreachable!("it spawns")
        }

        fn spawn(&self, task: BoxFuture<'static, ()>) -> Option<BoxFuture<'static, ()>> {
            self.0.lock().unwrap().replace(task)
        }
    }

    #[test]
    fn a_body_is_taken_no_faster_than_the_session_reads_it() {
        let (executor, channel) = (Arc::new(ByHand::default()), Channel::from(1));
        let request = HttpRequest::get("http://localhost/".parse().unwrap());
        let started = Delegated::start(&*erase(Endless), channel, request, Some(executor.clone()));
        let (mut exchange, mut task) =
            (started.unwrap(), executor.0.lock().unwrap().take().unwrap());
        let (cx, mut inputs) = (&mut Context::from_waker(Waker::noop()), Vec::new());
        for round in 1..=3 {
            assert!((0..100).all(|_| task.as_mut().poll(cx).is_pending()));
            assert!((0..100).all(|_| exchange.poll(channel, cx, &mut inputs).is_pending()));
            assert_eq!(inputs.len(), 4 * round);
        }
        drop(exchange);
        assert!(task.as_mut().poll(cx).is_ready());
    }
}
