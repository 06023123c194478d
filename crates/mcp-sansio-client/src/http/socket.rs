//! A TCP connection, with or without TLS.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use socket2::{Domain, TcpKeepalive, Type};

use super::descriptors::InUse;
use crate::io::{AsyncRead, AsyncWrite, Direction};
use crate::reactor::Polled;

/// Keeps a quiet stream in a NAT's table, and finds a peer that has vanished.
const KEEP_ALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {
    /// Whether the peer has neither closed the connection nor sent anything that is still unread.
    ///
    /// This asks the operating system, since a reactor's idea of readiness can be out of date.
    fn is_quiet(&self) -> bool;
}

struct Tcp {
    stream: Polled<TcpStream>,
    _counted: InUse,
}

pub(super) async fn connect(address: SocketAddr) -> io::Result<Box<dyn Socket>> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    let _counted = InUse::new();
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    socket.set_tcp_keepalive(&KEEP_ALIVE)?;
    let is_under_way = |error: &io::Error| {
        error.kind() == ErrorKind::WouldBlock
            || error.raw_os_error() == Some(rustix::io::Errno::INPROGRESS.raw_os_error())
    };
    match socket.connect(&address.into()) {
        Err(error) if !is_under_way(&error) => return Err(error),
        _ => {}
    }
    let mut stream = Polled::new(TcpStream::from(socket));
    poll_fn(|cx| stream.poll_io(cx, Direction::Write, has_connected)).await?;
    Ok(Box::new(Tcp { stream, _counted }))
}

/// It can't go by `peer_addr`, which on Windows succeeds while the attempt is still under way.
fn has_connected(socket: &TcpStream) -> io::Result<()> {
    let mut polled = [PollFd::new(socket, PollFlags::OUT)];
    let has_ended = rustix::event::poll(&mut polled, Some(&Timespec::default())) == Ok(1);
    match socket.take_error()? {
        Some(error) => Err(error),
        None if has_ended => Ok(()),
        None => Err(ErrorKind::WouldBlock.into()),
    }
}

impl Socket for Tcp {
    fn is_quiet(&self) -> bool {
        let peeked = self.stream.get_ref().peek(&mut [0]);
        peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

/// Closing is how a call is cancelled, and a forked child's copy would keep the socket open.
impl Drop for Tcp {
    fn drop(&mut self) {
        let _ = self.stream.get_ref().shutdown(Shutdown::Both);
    }
}

impl AsyncRead for Tcp {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

/// Has no vectored write, since that is the one kind that can raise `SIGPIPE`.
impl AsyncWrite for Tcp {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
