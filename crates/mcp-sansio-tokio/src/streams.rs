//! The user's own reader and writer as a transport.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use mcp_sansio_client::Server;
use mcp_sansio_client::io::{self as shared, Reader, Writer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A server at the other end of any reader and writer, which carry one JSON message to a line.
///
/// `open` is called for each connection, in a task on the runtime of the caller that needs it.
/// The connection works only while that runtime runs, though deadlines hold in any case.
///
/// ```
/// let server = mcp_sansio_tokio::streams(|| async {
///     Ok(tokio::net::TcpStream::connect("127.0.0.1:7000").await?.into_split())
/// });
/// ```
pub fn streams<F, R, W>(open: impl Fn() -> F + Send + Sync + 'static) -> Server
where
    F: Future<Output = io::Result<(R, W)>> + Send + 'static,
    R: AsyncRead + Send + 'static,
    W: AsyncWrite + Send + 'static,
{
    shared::streams(Some(|task| drop(tokio::spawn(task))), move || {
        let opening = open();
        async {
            let (from_server, to_server) = opening.await?;
            let reader: Reader = Box::pin(Compat(Box::pin(from_server)));
            Ok((reader, Box::pin(Compat(Box::pin(to_server))) as Writer))
        }
    })
}

/// From tokio's I/O traits to those of futures-io.
pub(crate) struct Compat<T>(pub(crate) T);

impl<T: AsyncRead + Unpin> shared::AsyncRead for Compat<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(buffer);
        Pin::new(&mut self.0).poll_read(cx, &mut buffer).map_ok(|()| buffer.filled().len())
    }
}

impl<T: AsyncWrite + Unpin> shared::AsyncWrite for Compat<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, slices)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
