//! The user's own blocking reader and writer as a transport.

use std::any::Any;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use mcp_sansio_client::Server;
use mcp_sansio_client::io::{self as shared, AsyncWrite, Writer};
use socket2::{SockRef, Socket};

/// A server at the other end of any reader and writer, which carry one JSON message to a line.
///
/// `open` is called for each connection, and it, the reader and the writer each get a thread.
/// When the connection ends, a reader that is std's `TcpStream` or `UnixStream` is shut down. No
/// other read can be interrupted, so there the writer's drop should make the server close its end.
///
/// ```
/// let server = mcp_sansio_blocking::streams(|| {
///     let socket = std::net::TcpStream::connect("127.0.0.1:7000")?;
///     Ok((socket.try_clone()?, socket))
/// });
/// ```
pub fn streams<R, W>(open: impl Fn() -> io::Result<(R, W)> + Send + Sync + 'static) -> Server
where
    R: Read + Send + 'static,
    W: Write + Send + 'static,
{
    let open = Arc::new(open);
    shared::streams(None, move || {
        let open = open.clone();
        shared::unblock(move || {
            let (reader, writer) = open()?;
            let socket = as_socket(&reader).map(|socket| socket.try_clone()).transpose()?;
            let writer = HangsUp { writer: shared::unblock_writer(writer)?, socket };
            Ok((shared::unblock_reader(reader)?, Box::pin(writer) as Writer))
        })
    })
}

pub(crate) fn as_socket(reader: &dyn Any) -> Option<SockRef<'_>> {
    #[cfg(unix)]
    if let Some(socket) = reader.downcast_ref::<std::os::unix::net::UnixStream>() {
        return Some(socket.into());
    }
    reader.downcast_ref::<TcpStream>().map(SockRef::from)
}

/// Dropping one clone of a socket closes nothing, so the server and the reader would wait for ever.
struct HangsUp {
    writer: Writer,
    socket: Option<Socket>,
}

impl Drop for HangsUp {
    fn drop(&mut self) {
        if let Some(socket) = &self.socket {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl AsyncWrite for HangsUp {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.writer.as_mut().poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.as_mut().poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.as_mut().poll_close(cx)
    }
}
