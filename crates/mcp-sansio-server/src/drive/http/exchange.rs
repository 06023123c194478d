//! One HTTP request, as far as the head of its response.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, iter, mem};

use bytes::Buf;
use futures_lite::future::{or, yield_now};
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body::Body;
use mcp_sansio::Input;
use mcp_sansio::server::{EndpointAction, Principal, RequestHead, ResponseHead};

use super::body::ResponseBody;
use crate::drive::hub::Hub;
use crate::drive::port::Port;
use crate::drive::runtime::Runtime;

/// For how long the rest of a refused request is read.
const LINGER: Duration = Duration::from_secs(10);

/// A server as a `tower::Service`, for a router such as axum's to mount.
///
/// If a layer in front has put a [`Principal`] among a request's extensions, no token is asked for.
#[derive(Clone)]
pub struct HttpService {
    pub(super) hub: Arc<Hub>,
    pub(super) runtime: Arc<dyn Runtime>,
}

impl HttpService {
    pub(in crate::drive) fn new(hub: Arc<Hub>, runtime: Arc<dyn Runtime>) -> Self {
        Self { hub, runtime }
    }

    /// `path` is the one to serve if the machine was given none.
    pub(super) async fn exchange<B: Body + Send + 'static>(
        self,
        request: Request<B>,
        path: Option<&'static str>,
    ) -> Result<Response<ResponseBody>, Infallible> {
        let (mut parts, body) = request.into_parts();
        let mut head = RequestHead::new(parts.method.as_str(), parts.uri.path(), &parts.headers);
        head = path.into_iter().fold(head, RequestHead::with_default_path);
        head = parts
            .extensions
            .remove::<Principal>()
            .into_iter()
            .fold(head, RequestHead::with_principal);
        // Its values are slices of the connection's buffer, but its room can serve the response.
        let mut headers = mem::take(&mut parts.headers);
        headers.clear();
        drop(parts);

        // Under load, the two yields sort the runtime's queue into a run of reads, one of the machine's work
        // and one of writes. Each then finds its code still in the processor's caches.
        yield_now().await;
        let mut port =
            Port::open(self.hub, self.runtime.clone(), |machine, now| machine.open_http(now, head));
        let mut upload = Some(Box::pin(body));
        let first = poll_fn(|cx| poll_head(cx, &mut port, &mut upload)).await;
        yield_now().await;
        // Closing with bytes unread resets the connection, and the refusal would be lost with it (RFC 9112,
        // section 9.6).
        if let Some(mut rest) = upload.filter(|rest| !rest.is_end_stream()) {
            let discard = poll_fn(move |cx| {
                while let Some(Ok(_)) = ready!(rest.as_mut().poll_frame(cx)) {}
                Poll::Ready(())
            });
            self.runtime.spawn(Box::pin(or(self.runtime.sleep(LINGER), discard)));
        }
        let mut response = Response::new(ResponseBody::new(port));
        *response.headers_mut() = headers;
        // With no head the channel was aborted, so the body fails and takes the connection with it.
        *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
        if let EndpointAction::Head(_, head) = first {
            copy(&head, &mut response);
        }
        Ok(response)
    }
}

/// Feeds the request's body until the machine has something to say.
fn poll_head<B: Body>(
    cx: &mut Context<'_>,
    port: &mut Port,
    upload: &mut Option<Pin<Box<B>>>,
) -> Poll<EndpointAction> {
    loop {
        let (action, channel) = (port.poll_action(cx), port.channel);
        let Some(body) = upload.as_mut().filter(|_| action.is_pending()) else { return action };
        let input = match ready!(body.as_mut().poll_frame(cx))
            .map(|frame| frame.map(|it| it.into_data()))
        {
            Some(Ok(Ok(mut data))) => Input::data(channel, data.copy_to_bytes(data.remaining())),
            Some(Ok(Err(_trailers))) => continue,
            Some(Err(_)) => Input::failed(channel, "the request's body broke off"),
            None => Input::ended(channel),
        };
        // A small body is whole with its first frame, and then costs one turn at the lock.
        let end = (input.bytes().is_some() && body.is_end_stream()).then(|| Input::ended(channel));
        upload.take_if(|_| input.bytes().is_none() || end.is_some());
        port.hub.feed(channel, iter::once(input).chain(end));
    }
}

fn copy(head: &ResponseHead, response: &mut Response<ResponseBody>) {
    *response.status_mut() = StatusCode::from_u16(head.status()).unwrap_or(response.status());
    for (name, value) in head.headers() {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            response.headers_mut().append(name, value);
        }
    }
}

impl<B: Body + Send + 'static> tower_service::Service<Request<B>> for HttpService {
    type Response = Response<ResponseBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        Box::pin(self.clone().exchange(request, None))
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").finish_non_exhaustive()
    }
}
