//! tokio's sockets, pipes and timer.

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use mcp_sansio_client::Server;
use mcp_sansio_client::io::{
    self as shared, BoxFuture, Io, LocalFuture, Reader, Socket, Timer, Writer,
};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep_until};

/// A server at the other end of any reader and writer, which carry one JSON message to a line.
///
/// The client's driver calls `open` for each connection, so what it makes belongs to the driver's
/// runtime and not to a caller's.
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
    shared::streams(move || {
        let opening = open();
        async {
            let (from_server, to_server) = opening.await?;
            Ok((reader(Box::pin(from_server)), writer(Box::pin(to_server))))
        }
    })
}

pub(crate) struct Tokio;

impl Io for Tokio {
    fn block_on(&self, future: LocalFuture<'_>) -> io::Result<()> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future);
        Ok(())
    }

    fn timer(&self) -> Box<dyn Timer> {
        Box::new(Alarm(None))
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>> {
        Box::pin(async move {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            Ok(Box::new(Compat(socket)) as _)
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
        use tokio::net::unix::pipe::{Receiver, Sender};
        Ok((
            writer(Sender::from_owned_fd(stdin.into())?),
            reader(Receiver::from_owned_fd(stdout.into())?),
            reader(Receiver::from_owned_fd(stderr.into())?),
        ))
    }
}

struct Alarm(Option<Pin<Box<Sleep>>>);

impl Timer for Alarm {
    fn poll_until(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()> {
        let deadline = deadline.into();
        let sleep = self.0.get_or_insert_with(|| Box::pin(sleep_until(deadline)));
        if sleep.deadline() != deadline {
            sleep.as_mut().reset(deadline);
        }
        sleep.as_mut().poll(cx)
    }
}

fn reader(source: impl AsyncRead + Send + Unpin + 'static) -> Reader {
    Box::pin(Compat(source))
}

fn writer(sink: impl AsyncWrite + Send + Unpin + 'static) -> Writer {
    Box::pin(Compat(sink))
}

/// From tokio's I/O traits to those of futures-io.
struct Compat<T>(T);

impl Socket for Compat<TcpStream> {
    fn is_quiet(&self) -> bool {
        let peeked = socket2::SockRef::from(&self.0).peek(&mut [MaybeUninit::uninit()]);
        peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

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

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
