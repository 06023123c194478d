//! Sockets, pipes and a timer with no runtime: whatever has to wait does so on a thread.

mod alarm;
mod streams;
mod watched;

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};
use std::thread::{self, Thread};

use mcp_sansio_client::io::{BoxFuture, Io, LocalFuture, Socket, Timer};
#[cfg(unix)]
use mcp_sansio_client::io::{Reader, Writer};
use socket2::{Domain, Type};

use self::alarm::Alarm;
pub use self::streams::streams;
use self::watched::Watched;

pub(crate) struct Threads;

impl Io for Threads {
    fn block_on(&self, mut future: LocalFuture<'_>) -> io::Result<()> {
        let parker = Arc::new(Parker { thread: thread::current(), woken: AtomicBool::new(false) });
        let waker = Waker::from(parker.clone());
        while future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
            while !parker.woken.swap(false, Ordering::Acquire) {
                thread::park();
            }
        }
        Ok(())
    }

    fn timer(&self) -> Box<dyn Timer> {
        Box::new(Alarm::default())
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>> {
        Box::pin(async move {
            let mut socket = Watched::new(begin_connect(address)?, |socket| {
                let _ = socket.shutdown(Shutdown::Both);
            });
            poll_fn(|cx| socket.poll_writable(cx, is_connected)).await?;
            Ok(Box::new(socket) as _)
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
        let watch = |pipe: std::os::fd::OwnedFd| {
            rustix::io::ioctl_fionbio(&pipe, true)?;
            io::Result::Ok(Box::pin(Watched::new(std::fs::File::from(pipe), |_| {})))
        };
        Ok((watch(stdin.into())?, watch(stdout.into())?, watch(stderr.into())?))
    }
}

/// std's own `connect` blocks, and nothing could abort it.
fn begin_connect(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    let under_way = |error: &io::Error| {
        error.kind() == ErrorKind::WouldBlock
            || error.raw_os_error() == Some(rustix::io::Errno::INPROGRESS.raw_os_error())
    };
    match socket.connect(&address.into()) {
        Err(error) if !under_way(&error) => Err(error),
        _ => Ok(socket.into()),
    }
}

fn is_connected(socket: &TcpStream) -> io::Result<()> {
    match socket.take_error()? {
        Some(error) => Err(error),
        None => socket.peer_addr().map(drop).map_err(|_| ErrorKind::WouldBlock.into()),
    }
}

impl Socket for Watched<TcpStream> {
    fn is_quiet(&self) -> bool {
        self.source().peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

/// Has a flag of its own, since any code on the thread can use up the token of `park`.
struct Parker {
    thread: Thread,
    woken: AtomicBool,
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}
