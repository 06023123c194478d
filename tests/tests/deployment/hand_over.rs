//! Sparing the driver's thread: a lone call is written by its caller, and others are written together.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::process::{ChildStderr, ChildStdin, ChildStdout};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use mcp_sansio_client::Delivery::{self, MayHaveRun, NotRun};
use mcp_sansio_client::io::{
    AsyncWrite, BoxFuture, Io, LocalFuture, Reader, Socket, Timer, Writer,
};
use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Blocking, Builder, Call, Client, Error, Request};
use mcp_sansio_tests::{each_adapter, eventually};
use serde_json::json;
use smol::Async;

use crate::process::{after, capture, has_ended, pid};
use crate::{assert_echoes, echo};

fn start_echo(client: &Client<Blocking>, message: &str) -> Call<CallToolResult> {
    client.start(Request::call_tool("echo", json!({"message": message})))
}

fn is_pending<T>(call: &mut Call<T>, waker: &Waker) -> bool {
    Pin::new(call).poll(&mut Context::from_waker(waker)).is_pending()
}

/// Waits for less long than the call's own deadlines, which would wake a driver that overslept.
fn outcome_of<T>(mut call: Call<T>) -> Result<T, Error> {
    let mut outcome = Poll::Pending;
    eventually("the call ends", || {
        outcome = Pin::new(&mut call).poll(&mut Context::from_waker(Waker::noop()));
        outcome.is_ready()
    });
    let Poll::Ready(outcome) = outcome else { unreachable!() };
    outcome
}

/// Holds up the thread that wakes it, from one meeting to a second.
struct Trap(Barrier);

impl Wake for Trap {
    fn wake(self: Arc<Self>) {
        self.0.wait();
        self.0.wait();
    }
}

/// Does `work` while the driver's thread is held up, just after it has read the result of `bait`.
/// Gives nothing if the result came too soon for that.
fn without_driver<T>(mut bait: Call<CallToolResult>, work: impl FnOnce() -> T) -> Option<T> {
    let trap = Arc::new(Trap(Barrier::new(2)));
    is_pending(&mut bait, &trap.clone().into()).then(|| {
        trap.0.wait();
        let outcome = work();
        trap.0.wait();
        outcome
    })
}

fn cancel<T>(call: Call<T>) -> Option<Delivery> {
    call.canceller().cancel();
    call.wait().err().map(|error| error.delivery())
}

#[test]
fn a_lone_call_reaches_the_server_while_the_driver_s_thread_is_held_up() {
    each_adapter(|adapter| {
        let client = adapter.client(after(""));
        // A driver whose tick falls due with the response sets no alarm, and has to be woken.
        eventually("a call goes without the driver", || {
            let server = pid(&client);
            let outcome = without_driver(start_echo(&client, "bait"), || {
                (client.start(Request::call_tool("exit", ())), (0..200).any(|_| has_ended(&server)))
            });
            outcome.is_some_and(|(exit, went)| {
                assert_eq!(exit.wait().unwrap_err().delivery(), MayHaveRun);
                went
            })
        });
    });
}

#[test]
fn a_call_too_large_for_its_caller_to_write_is_still_unsent_when_cancelled() {
    each_adapter(|adapter| {
        let (client, message, mut tries) = (adapter.client(after("")), "x".repeat(5000), 0);
        eventually("ten calls are cancelled", || {
            let bait = start_echo(&client, "bait");
            if let Some(delivery) = without_driver(bait, || cancel(start_echo(&client, &message))) {
                assert_eq!(delivery, Some(NotRun));
                tries += 1;
            }
            tries == 10
        });
        assert!(!client.call_tool("journal", ()).unwrap().text().contains(&message));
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
fn a_full_pipe_blocks_no_caller_and_takes_no_part_of_a_message() {
    each_adapter(|adapter| {
        let (client, folder) = (adapter.client(after("")), tempfile::tempdir().unwrap());
        let (resume, filler) = (folder.path().join("resume"), json!({"text": "x".repeat(100)}));
        let mut sent = 0;
        eventually("callers fill the pipe", || {
            let pause = client.start(Request::call_tool("pause", json!({"until": resume})));
            // A notification ends once it is written, so each is alone.
            let refused = without_driver(pause, || {
                loop {
                    let mut call = client.start(Request::notification("notifications/x", &filler));
                    if is_pending(&mut call, Waker::noop()) {
                        break cancel(call);
                    }
                    sent += 1;
                }
            });
            assert!(refused.is_none_or(|delivery| delivery == Some(NotRun)), "{refused:?}");
            std::fs::write(&resume, "").unwrap();
            let journal = client.call_tool("journal", ()).unwrap();
            assert_eq!(journal.text().matches(&filler.to_string()).count(), sent);
            std::fs::remove_file(&resume).unwrap();
            sent > 0
        });
    });
}

#[test]
fn an_exit_is_seen_during_a_call_that_has_no_deadline_and_woke_no_driver() {
    each_adapter(|adapter| {
        let client = adapter.client(after("exec 3<&0; sleep 600 <&3 &"));
        for pause in [0, 150] {
            assert_echoes(&client);
            std::thread::sleep(Duration::from_millis(pause));
            let exit = Request::call_tool("exit", ()).idle_timeout(None).total_timeout(None);
            let error = outcome_of(client.start(exit)).unwrap_err();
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
            for message in ["behind them", "after their results"] {
                assert_eq!(outcome_of(start_echo(&client, message)).unwrap().text(), message);
            }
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
