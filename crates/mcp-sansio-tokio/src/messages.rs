//! The user's own stream and sink of whole messages as a transport.

use std::fmt::Display;

use bytes::Bytes;
use futures_core::TryStream;
use futures_sink::Sink;
use mcp_sansio_client::{HandlerError, Server, io as shared};

/// A server at the other end of any stream and sink of whole messages, such as the halves of a
/// WebSocket or a pair of channels. Each item is one JSON message.
///
/// `open` is called for each connection, in a task on the runtime of the caller that needs it.
/// The connection works only while that runtime runs, though deadlines hold in any case.
///
/// The connection ends when the stream does, or at the first error of either. Only an error from
/// `poll_ready` is taken to show that a message was not sent. To close, the client closes the sink,
/// and gives the stream a while to end.
///
/// ```
/// use futures_channel::mpsc;
/// use futures_util::StreamExt;
///
/// # async fn serve(_: mpsc::Receiver<String>, _: mpsc::Sender<String>) {}
/// let server = mcp_sansio_tokio::messages(|| async {
///     let ((to_server, requests), (replies, from_server)) = (mpsc::channel(8), mpsc::channel(8));
///     tokio::spawn(serve(requests, replies));
///     Ok((from_server.map(std::io::Result::Ok), to_server))
/// });
/// ```
pub fn messages<F, R, W, M>(open: impl Fn() -> F + Send + Sync + 'static) -> Server
where
    F: Future<Output = Result<(R, W), HandlerError>> + Send + 'static,
    R: TryStream<Ok: Into<Bytes>, Error: Display> + Send + 'static,
    W: Sink<M, Error: Display> + Send + 'static,
    M: From<String> + 'static,
{
    shared::messages(Some(|task| drop(tokio::spawn(task))), open)
}
