//! The user's own reader and writer as a transport.

use std::io;

use mcp_sansio_client::Server;
use mcp_sansio_client::io::{self as shared, AsyncRead, AsyncWrite, Reader, Writer};

/// A server at the other end of any reader and writer, which carry one JSON message to a line.
///
/// `open` is called for each connection, which gets a thread. The tasks and sockets that it makes
/// are smol's, as anywhere in the process.
///
/// ```
/// let server = mcp_sansio_smol::streams(|| async {
///     let socket = smol::net::TcpStream::connect("127.0.0.1:7000").await?;
///     Ok((socket.clone(), socket))
/// });
/// ```
pub fn streams<F, R, W>(open: impl Fn() -> F + Send + Sync + 'static) -> Server
where
    F: Future<Output = io::Result<(R, W)>> + Send + 'static,
    R: AsyncRead + Send + 'static,
    W: AsyncWrite + Send + 'static,
{
    shared::streams(None, move || {
        let opening = open();
        async {
            let (reader, writer) = opening.await?;
            Ok((Box::pin(reader) as Reader, Box::pin(writer) as Writer))
        }
    })
}
