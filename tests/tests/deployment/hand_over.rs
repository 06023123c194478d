//! Sparing the driver's thread: a lone call is written by its caller, and others are written together.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::process::{ChildStderr, ChildStdin, ChildStdout};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use mcp_sansio_client::Delivery::MayHaveRun;
use mcp_sansio_client::io::{
    AsyncWrite, BoxFuture, Io, LocalFuture, Reader, Socket, Timer, Writer,
};
use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Blocking, Builder, Call, Client, Request};
use mcp_sansio_tests::{each_adapter, eventually};
use serde_json::json;
use smol::Async;

use crate::process::{after, capture, has_ended, pid};
use crate::{assert_echoes, echo};

fn start_echo(client: &Client<Blocking>, message: &str) -> Call<CallToolResult> {
    client.start(Request::call_tool("echo", json!({"message": message})))
}

fn is_pending(call: &mut Call<CallToolResult>, waker: &Waker) -> bool {
    Pin::new(call).poll(&mut Context::from_waker(waker)).is_pending()
}

/// Holds up the thread that wakes it, from one meeting to a second.
struct Trap(Barrier);

impl Wake for Trap {
    fn wake(self: Arc<Self>) {
        self.0.wait();
        self.0.wait();
    }
}

#[test]
fn a_lone_call_reaches_the_server_while_the_driver_s_thread_is_held_up() {
    each_adapter(|adapter| {
        let client = adapter.client(after(""));
        // A driver whose tick falls due with the response sets no alarm, and has to be woken.
        eventually("a call goes without the driver", || {
            let (server, trap) = (pid(&client), Arc::new(Trap(Barrier::new(2))));
            let mut bait = start_echo(&client, "bait");
            if !is_pending(&mut bait, &trap.clone().into()) {
                return false;
            }
            trap.0.wait();
            let exit = client.start(Request::call_tool("exit", ()));
            let went = (0..200).any(|_| has_ended(&server));
            trap.0.wait();
            assert_eq!(exit.wait().unwrap_err().delivery(), MayHaveRun);
            went
        });
    });
}

#[test]
fn calls_of_every_size_about_a_pipe_s_atomic_write_arrive_whole() {
    each_adapter(|adapter| {
        let client = adapter.client(after(""));
        for length in (0..5000).step_by(37).chain([70_000, 1]) {
            let message = "x".repeat(length);
            assert_eq!(echo(&client, &message).unwrap(), message);
        }
    });
}

#[test]
fn a_full_pipe_blocks_no_caller_and_cuts_no_message() {
    each_adapter(|adapter| {
        let (client, folder) = (adapter.client(after("")), tempfile::tempdir().unwrap());
        let (resume, padding) = (folder.path().join("resume"), "x".repeat(100));
        client.call_tool("pause", json!({"until": resume})).unwrap();
        // A notification ends once it is written, so each is alone. They fill any pipe.
        let mut sent = 0;
        let stuck = loop {
            let request = Request::notification("notifications/filler", json!({"text": padding}));
            match client.send(request.total_timeout(Duration::from_millis(500))) {
                Ok(()) => sent += 1,
                Err(error) => break error,
            }
        };
        assert_eq!(stuck.kind(), mcp_sansio_client::ErrorKind::Timeout);
        std::fs::write(resume, "").unwrap();
        let journal = client.call_tool("journal", ()).unwrap();
        let arrived = journal.text().matches(&format!(r#"{{"text":"{padding}"}}"#)).count();
        assert!(sent > 0 && (sent..=sent + 1).contains(&arrived), "{arrived} of {sent}");
    });
}

#[test]
fn an_exit_is_seen_during_a_call_that_has_no_deadline_and_woke_no_driver() {
    each_adapter(|adapter| {
        let client = adapter.client(after("exec 3<&0; sleep 60 <&3 &"));
        for pause in [0, 150] {
            assert_echoes(&client);
            std::thread::sleep(Duration::from_millis(pause));
            let exit = Request::call_tool("exit", ()).idle_timeout(None).total_timeout(None);
            let error = client.send(exit).unwrap_err();
            assert!(error.to_string().contains("exit status: 3"), "{error}");
        }
    });
}

#[test]
fn the_server_sees_the_end_of_its_input_on_close() {
    each_adapter(|adapter| {
        let (server, stderr) = capture(after("\"$0\" stdio modern; echo saw the end >&2; exit"));
        let client = adapter.client(server);
        (0..3).for_each(|_| assert_echoes(&client));
        client.close();
        eventually("the server ends unsignalled", || stderr().contains("saw the end"));
    });
}

#[test]
fn callers_that_never_take_their_results_do_not_stall_the_others() {
    each_adapter(|adapter| {
        let client = adapter.client(after(""));
        let mut neglected = Vec::new();
        for _ in 0..20 {
            for _ in 0..16 {
                let mut call = start_echo(&client, "neglected");
                neglected.extend(is_pending(&mut call, Waker::noop()).then_some(call));
            }
            (0..2).for_each(|_| assert_echoes(&client));
        }
        assert!(!neglected.is_empty());
    });
}

/// An adapter that counts the lines that it writes to a child.
struct Counting(Arc<AtomicUsize>);

struct Counted(Async<ChildStdin>, Arc<AtomicUsize>);

struct Alarm(smol::Timer);

impl Io for Counting {
    fn block_on(&self, future: LocalFuture<'_>) -> io::Result<()> {
        smol::block_on(future);
        Ok(())
    }

    fn timer(&self) -> Box<dyn Timer> {
        Box::new(Alarm(smol::Timer::never()))
    }

    fn connect(&self, _: SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>> {
        Box::pin(async { Err(io::ErrorKind::Unsupported.into()) })
    }

    fn adopt(
        &self,
        stdin: ChildStdin,
        stdout: ChildStdout,
        stderr: ChildStderr,
    ) -> io::Result<(Writer, Reader, Reader)> {
        let stdin = Counted(Async::new(stdin)?, self.0.clone());
        Ok((Box::pin(stdin), Box::pin(Async::new(stdout)?), Box::pin(Async::new(stderr)?)))
    }
}

impl Timer for Alarm {
    fn poll_until(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()> {
        self.0.set_at(deadline);
        Pin::new(&mut self.0).poll(cx).map(drop)
    }
}

impl AsyncWrite for Counted {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes).map_ok(|written| {
            let lines = bytes[..written].iter().filter(|&&byte| byte == b'\n').count();
            self.1.fetch_add(lines, Ordering::Relaxed);
            written
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[test]
fn an_adapter_that_has_not_allowed_direct_writes_sees_every_write() {
    let lines = Arc::<AtomicUsize>::default();
    let client = Builder::<Blocking>::new(Counting(lines.clone()), after("")).build().unwrap();
    client.connect().unwrap();
    let before = lines.load(Ordering::Relaxed);
    (0..50).for_each(|_| assert_echoes(&client));
    assert_eq!(lines.load(Ordering::Relaxed) - before, 50);
}
