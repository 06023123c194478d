//! For faults: the tap on HTTP, a gateway that refuses, and HTTP+SSE, which no service offers.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};
use std::task::Poll;
use std::{io, thread};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::serve::ListenerExt;
use futures_util::{StreamExt, TryStreamExt, stream};
use mcp_sansio_tokio::server::{Service, json, mount};

use super::lines;
use super::tap::{Tap, lock};

struct Sse {
    service: Service,
    tap: Arc<Tap>,
    /// The input of each stream that was opened.
    inputs: Mutex<Vec<mpsc::Sender<String>>>,
}

pub(super) async fn serve(
    service: Service,
    tap: Arc<Tap>,
    listener: TcpListener,
) -> io::Result<()> {
    let refuse = async |Path(status): Path<u16>| {
        (StatusCode::from_u16(status).unwrap_or_default(), "the gateway says no")
    };
    let router = Router::new()
        .route_service("/mcp", mount(&service))
        .route_layer(from_fn_with_state(tap.clone(), through_tap))
        .route("/status/{status}", any(refuse))
        .route("/sse", get(open_stream))
        .route("/messages/{stream}", post(take_message))
        .with_state(Arc::new(Sse { service, tap, inputs: Mutex::default() }));
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    axum::serve(listener.tap_io(|socket| _ = socket.set_nodelay(true)), router).await
}

async fn through_tap(State(tap): State<Arc<Tap>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let message = match head.method {
        Method::DELETE => Some(json!({"method": "DELETE"})),
        _ => serde_json::from_slice(&body).ok(),
    };
    if message.is_some_and(|message| !tap.receive(message)) {
        return StatusCode::ACCEPTED.into_response();
    }
    let mut response = next.run(Request::from_parts(head, body.into())).await;
    response.headers_mut().remove(header::CONTENT_LENGTH);
    let counter = tap.clone();
    let end = stream::poll_fn(move |_| {
        counter.written.fetch_add(1, SeqCst);
        Poll::Ready(None)
    });
    response.map(|body| {
        let altered = body.into_data_stream().map_ok(move |it| tap.alter(&it).into_owned());
        Body::from_stream(altered.chain(end))
    })
}

/// To the service, each stream is a pipe.
async fn open_stream(State(sse): State<Arc<Sse>>) -> impl IntoResponse {
    let ((input, lines), (output, events)) = (mpsc::channel(), futures_channel::mpsc::unbounded());
    let send = move |kind: &str, line: &[u8]| {
        let _ =
            output.unbounded_send([b"event: ", kind.as_bytes(), b"\ndata: ", line, b"\n"].concat());
    };
    send("endpoint", format!("/messages/{}\n", lock(&sse.inputs).len()).as_bytes());
    lock(&sse.inputs).push(input);
    thread::spawn(move || {
        let lines = lines.into_iter().map(Ok);
        lines::serve(&sse.service, sse.tap.clone(), lines, move |line| send("message", line))
    });
    let body = Body::from_stream(events.map(Ok::<_, Infallible>));
    ([(header::CONTENT_TYPE, "text/event-stream")], body)
}

async fn take_message(
    State(sse): State<Arc<Sse>>,
    Path(stream): Path<usize>,
    body: String,
) -> StatusCode {
    let taken = lock(&sse.inputs).get(stream).and_then(|input| input.send(body).ok());
    taken.map_or(StatusCode::NOT_FOUND, |()| StatusCode::ACCEPTED)
}
