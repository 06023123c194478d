//! smol's sockets, pipes and timer, which are those of async-io.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use async_io::Async;
use mcp_sansio_client::Server;
use mcp_sansio_client::io::{
    self as shared, AsyncRead, AsyncWrite, BoxFuture, Io, LocalFuture, Reader, Socket, Timer,
    Writer,
};

/// A server at the other end of any reader and writer, which carry one JSON message to a line.
///
/// The client's driver calls `open` for each connection.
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
    shared::streams(move || {
        let opening = open();
        async {
            let (reader, writer) = opening.await?;
            Ok((Box::pin(reader) as Reader, Box::pin(writer) as Writer))
        }
    })
}

pub(crate) struct Smol;

impl Io for Smol {
    fn block_on(&self, future: LocalFuture<'_>) -> io::Result<()> {
        async_io::block_on(future);
        Ok(())
    }

    fn timer(&self) -> Box<dyn Timer> {
        Box::new(Alarm { timer: async_io::Timer::never(), set_for: None })
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>> {
        Box::pin(async move {
            let socket = Async::<TcpStream>::connect(address).await?;
            socket.get_ref().set_nodelay(true)?;
            Ok(Box::new(Tcp(socket)) as _)
        })
    }

    fn allows_direct_writes(&self) -> bool {
        cfg!(unix)
    }

    #[cfg(unix)]
    fn adopt(
        &self,
        stdin: std::process::ChildStdin,
        stdout: std::process::ChildStdout,
        stderr: std::process::ChildStderr,
    ) -> io::Result<(Writer, Reader, Reader)> {
        let (stdin, stdout, stderr) =
            (Async::new(stdin)?, Async::new(stdout)?, Async::new(stderr)?);
        Ok((Box::pin(stdin), Box::pin(stdout), Box::pin(stderr)))
    }
}

struct Alarm {
    timer: async_io::Timer,
    set_for: Option<Instant>,
}

impl Timer for Alarm {
    fn poll_until(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()> {
        if self.set_for.replace(deadline) != Some(deadline) {
            self.timer.set_at(deadline);
        }
        // A timer that has fired never does so again until it is set.
        Pin::new(&mut self.timer).poll(cx).map(|_| self.set_for = None)
    }
}

/// Has no vectored write, since that is the one kind that can raise `SIGPIPE`.
struct Tcp(Async<TcpStream>);

impl Socket for Tcp {
    fn is_quiet(&self) -> bool {
        self.0.get_ref().peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

impl AsyncRead for Tcp {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Tcp {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_close(cx)
    }
}
