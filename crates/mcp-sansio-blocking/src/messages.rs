//! The user's own blocking iterator and send function as a transport.

use std::fmt::Display;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use mcp_sansio_client::{HandlerError, Server, io as shared};

/// A server at the other end of anything that carries whole messages, such as a pair of channels:
/// an iterator gives each JSON message that comes, and a function sends one.
///
/// `open` is called for each connection, and it, the iterator and the function each get a thread.
/// The connection ends when the iterator does, or at the first error of either. To close, the client
/// drops the function. A blocked iterator can't be interrupted, so that should make the server end it.
///
/// ```
/// use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
///
/// # fn serve(_: Receiver<String>, _: SyncSender<String>) {}
/// let server = mcp_sansio_blocking::messages(|| {
///     let ((to_server, requests), (replies, from_server)) = (sync_channel(8), sync_channel(8));
///     std::thread::spawn(|| serve(requests, replies));
///     Ok((from_server.into_iter().map(std::io::Result::Ok), move |message| to_server.send(message)))
/// });
/// ```
pub fn messages<R, W, T, E, F>(
    open: impl Fn() -> Result<(R, W), HandlerError> + Send + Sync + 'static,
) -> Server
where
    R: Iterator<Item = Result<T, E>> + Send + 'static,
    W: FnMut(String) -> Result<(), F> + Send + 'static,
    T: Into<Bytes> + 'static,
    E: Display + 'static,
    F: Display + 'static,
{
    let open = Arc::new(open);
    shared::messages(None, move || {
        let open = open.clone();
        let opening = shared::unblock(move || {
            let (incoming, send) = open().map_err(io::Error::other)?;
            shared::unblock_messages(incoming, send)
        });
        async { Ok(opening.await?) }
    })
}
