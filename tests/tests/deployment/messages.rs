use std::io::{self, BufReader, Write};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{future, thread};

use futures_channel::mpsc::{self, Receiver, Sender};
use futures_util::{Sink, SinkExt, Stream, StreamExt, TryStreamExt, stream};
use mcp_sansio_client::Delivery::{MayHaveRun, NotRun};
use mcp_sansio_client::{Blocking, Client, ErrorKind, Request, Value, json};
use mcp_sansio_tests::server::{Era, serve_lines};
use mcp_sansio_tests::{Adapter, each_adapter, eventually};
use tokio_tungstenite::tungstenite::Message;

use crate::mock::listen;
use crate::{assert_echoes, assert_fails, echo};

/// The test server behind a pair of channels, with what has happened to it.
#[derive(Default)]
struct InProcess {
    opened: AtomicUsize,
    ended: AtomicUsize,
    calls: AtomicUsize,
    /// The next of the client's steps that goes wrong.
    fault: Mutex<Option<(Step, Mishap)>>,
    dropped_streams: AtomicUsize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Open,
    Ready,
    Send,
    Flush,
    Receive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    Error,
    Panic,
    Stall,
}

impl InProcess {
    fn open(self: &Arc<Self>, era: Era) -> io::Result<(Replies, Requests)> {
        if let Poll::Ready(Err(error)) = self.pass(Step::Open) {
            return Err(error);
        }
        self.opened.fetch_add(1, SeqCst);
        let ((to_server, requests), (replies, from_server)) = (mpsc::channel(1), mpsc::channel(1));
        let ((lines, mut writer), this) = (io::pipe()?, self.clone());
        thread::spawn(move || serve_lines(era, BufReader::new(lines), Indents(replies)));
        thread::spawn(move || {
            for message in smol::stream::block_on::<Receiver<String>>(requests) {
                assert!(!message.contains('\n'), "{message}");
                let method = &serde_json::from_str::<Value>(&message).unwrap()["method"];
                this.calls.fetch_add((method == "tools/call").into(), SeqCst);
                writeln!(writer, "{message}").unwrap();
            }
            this.ended.fetch_add(1, SeqCst);
        });
        let requests = Requests { channel: to_server, server: self.clone(), is_hang: false };
        Ok((Replies { channel: from_server, server: self.clone() }, requests))
    }

    fn client(adapter: Adapter, era: Era) -> (Arc<Self>, Client<Blocking>) {
        let server = Arc::new(Self::default());
        let this = server.clone();
        (server, adapter.client(adapter.over_messages(move || Ok(this.open(era)?))))
    }

    fn inject(&self, step: Step, mishap: Mishap) {
        *self.fault.lock().unwrap() = Some((step, mishap));
    }

    fn pass(&self, step: Step) -> Poll<io::Result<()>> {
        let fault = self.fault.lock().unwrap().take_if(|fault| fault.0 == step);
        match fault {
            None => Poll::Ready(Ok(())),
            Some((_, Mishap::Error)) => Poll::Ready(Err(io::Error::other("as the test wants"))),
            Some((_, Mishap::Panic)) => panic!("as the test wants"),
            Some((_, Mishap::Stall)) => {
                self.inject(step, Mishap::Stall);
                Poll::Pending
            }
        }
    }
}

/// Makes each of the server's lines a message that no reader of lines would take for one.
struct Indents(Sender<io::Result<Vec<u8>>>);

impl Write for Indents {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = format!("{:#}", serde_json::from_slice::<Value>(line)?).replace("\n", "\n\n");
        smol::block_on(self.0.send(Ok(text.into()))).map_err(io::Error::other)?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Replies {
    channel: Receiver<io::Result<Vec<u8>>>,
    server: Arc<InProcess>,
}

impl Drop for Replies {
    fn drop(&mut self) {
        self.server.dropped_streams.fetch_add(1, SeqCst);
    }
}

impl Stream for Replies {
    type Item = io::Result<Vec<u8>>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = ready!(self.channel.poll_next_unpin(cx));
        ready!(self.server.pass(Step::Receive))?;
        Poll::Ready(next)
    }
}

struct Requests {
    channel: Sender<String>,
    server: Arc<InProcess>,
    /// Whether the last message calls `hang`. Only then can sending or flushing go wrong, since the
    /// answer to an earlier one may reach the test before its sending has returned.
    is_hang: bool,
}

impl Requests {
    fn pass(&self, step: Step) -> Poll<io::Result<()>> {
        if self.is_hang { self.server.pass(step) } else { Poll::Ready(Ok(())) }
    }
}

impl Sink<String> for Requests {
    type Error = io::Error;

    fn poll_ready(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.server.pass(Step::Ready))?;
        self.channel.poll_ready(cx).map_err(io::Error::other)
    }

    fn start_send(mut self: Pin<&mut Self>, message: String) -> io::Result<()> {
        self.is_hang = message.contains(r#""hang""#);
        self.channel.start_send(message).map_err(io::Error::other)?;
        if let Poll::Ready(outcome) = self.pass(Step::Send) { outcome } else { Ok(()) }
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.pass(Step::Flush))?;
        self.channel.poll_flush_unpin(cx).map_err(io::Error::other)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.channel.poll_close_unpin(cx).map_err(io::Error::other)
    }
}

#[test]
fn each_connection_is_opened_anew_and_closing_ends_both_halves() {
    let large = "x".repeat(1 << 20);
    each_adapter(|adapter| {
        for era in [Era::Legacy, Era::Modern] {
            let (server, client) = InProcess::client(adapter, era);
            for round in 1..=2 {
                client.connect().unwrap();
                let say = |n: usize| Request::call_tool("echo", json!({"message": n.to_string()}));
                let calls: Vec<_> = (0..200).map(|n| client.start(say(n))).collect();
                for (n, call) in calls.into_iter().enumerate() {
                    assert_eq!(call.wait().unwrap().text(), n.to_string());
                }
                assert!(echo(&client, &large).unwrap() == large);
                client.close();
                eventually("the server sees the end", || server.ended.load(SeqCst) == round);
                eventually("the stream is dropped", || {
                    server.dropped_streams.load(SeqCst) == round
                });
            }
        }
    });
}

#[test]
fn a_failure_or_a_panic_in_opening_costs_one_call() {
    each_adapter(|adapter| {
        for (mishap, cause) in [(Mishap::Error, "as the test wants"), (Mishap::Panic, "panicked")] {
            let (server, client) = InProcess::client(adapter, Era::Modern);
            server.inject(Step::Open, mishap);
            assert_fails(&client, NotRun, cause);
            assert_echoes(&client);
        }
    });
}

#[test]
fn a_call_that_the_sink_has_seen_may_have_run_and_is_not_sent_again() {
    each_adapter(|adapter| {
        for step in [Step::Send, Step::Flush, Step::Receive] {
            for (mishap, cause) in [(Mishap::Error, "the test wants"), (Mishap::Panic, "panicked")]
            {
                eprintln!("{step:?}, {mishap:?}");
                let (server, client) = InProcess::client(adapter, Era::Modern);
                assert_echoes(&client);
                server.inject(step, mishap);
                let tool = if step == Step::Receive { "pid" } else { "hang" };
                let error = client.call_tool(tool, ()).unwrap_err();
                assert!(error.to_string().contains(cause), "{error}");
                assert_eq!(error.delivery(), MayHaveRun, "{error}");
                assert_echoes(&client);
                eventually("the first connection ends", || server.ended.load(SeqCst) == 1);
                assert_eq!((server.opened.load(SeqCst), server.calls.load(SeqCst)), (2, 3));
            }
        }
    });
}

#[test]
fn the_end_of_the_stream_fails_its_calls_and_the_next_reconnects() {
    each_adapter(|adapter| {
        let server = Arc::new(InProcess::default());
        let this = server.clone();
        let client = adapter.client(adapter.over_messages(move || {
            let (replies, sink) = this.open(Era::Modern)?;
            // The answers to the handshake and to one call.
            Ok((replies.take(2), sink))
        }));
        let hanging = client.start(Request::call_tool("hang", ()));
        assert_echoes(&client);
        let error = hanging.wait().unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::ConnectionClosed, MayHaveRun));
        assert_echoes(&client);
        assert_eq!((server.opened.load(SeqCst), server.calls.load(SeqCst)), (2, 3));
    });
}

#[test]
fn a_call_that_the_sink_was_not_ready_for_goes_on_the_next_connection() {
    for adapter in [Adapter::Tokio, Adapter::Smol] {
        let (server, client) = InProcess::client(adapter, Era::Modern);
        assert_echoes(&client);
        server.inject(Step::Ready, Mishap::Error);
        assert_echoes(&client);
        assert_eq!((server.opened.load(SeqCst), server.calls.load(SeqCst)), (2, 2));
    }
}

#[test]
fn nothing_is_sent_once_the_stream_has_ended() {
    for adapter in [Adapter::Tokio, Adapter::Smol] {
        let (server, end) = (Arc::new(InProcess::default()), Arc::new(AtomicBool::new(false)));
        let (this, has_ended) = (server.clone(), end.clone());
        let client = adapter.client(adapter.over_messages(move || {
            let ((mut replies, sink), has_ended) = (this.open(Era::Modern)?, has_ended.clone());
            // Its end wakes nobody, so the client first sees it when it has something to send.
            let replies = stream::poll_fn(move |cx| match has_ended.swap(false, SeqCst) {
                true => Poll::Ready(None),
                false => replies.poll_next_unpin(cx),
            });
            Ok((replies, sink))
        }));
        assert_echoes(&client);
        end.store(true, SeqCst);
        assert_echoes(&client);
        assert_eq!((server.opened.load(SeqCst), server.calls.load(SeqCst)), (2, 2));
    }
}

#[test]
fn calls_wait_in_the_client_behind_a_full_sink_and_close_returns() {
    each_adapter(|adapter| {
        let (server, client) = InProcess::client(adapter, Era::Modern);
        assert_echoes(&client);
        server.inject(Step::Flush, Mishap::Stall);
        let hang = || Request::call_tool("hang", ());
        let first = client.start(hang());
        eventually("the first call arrives", || server.calls.load(SeqCst) == 2);
        let error = client.send(hang().total_timeout(Duration::from_millis(100))).unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::Timeout, NotRun), "{error}");
        client.close();
        assert_eq!(first.wait().unwrap_err().delivery(), MayHaveRun);
        assert_eq!(server.calls.load(SeqCst), 2);
    });
}

#[test]
fn a_message_past_the_limit_costs_only_its_call() {
    each_adapter(|adapter| {
        let server = Arc::new(InProcess::default());
        let this = server.clone();
        let builder = adapter.builder(adapter.over_messages(move || Ok(this.open(Era::Modern)?)));
        let client = builder.configure(|config| config.max_message_bytes(4096)).build().unwrap();
        assert_eq!(echo(&client, &"x".repeat(4096)).unwrap_err().kind(), ErrorKind::Limit);
        assert_echoes(&client);
        assert_eq!(server.opened.load(SeqCst), 1);
    });
}

#[test]
fn a_stream_that_is_always_ready_holds_up_neither_calls_nor_closing() {
    each_adapter(|adapter| {
        let server = Arc::new(InProcess::default());
        let this = server.clone();
        let client = adapter.client(adapter.over_messages(move || {
            let (replies, sink) = this.open(Era::Modern)?;
            Ok((stream::select(replies, stream::repeat_with(|| Ok(Vec::new()))), sink))
        }));
        assert_echoes(&client);
        client.close();
        eventually("the stream is dropped", || server.dropped_streams.load(SeqCst) == 1);
    });
}

/// The test server on a WebSocket. It pings before each of its messages, and counts closing frames.
fn web_socket_server(goodbyes: Arc<AtomicUsize>) -> u16 {
    listen(move |socket| {
        socket.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let socket = tokio::net::TcpStream::from_std(socket)?;
            let mut socket = tokio_tungstenite::accept_async(socket).await.unwrap();
            let (mut replies, mut requests) = Arc::new(InProcess::default()).open(Era::Legacy)?;
            loop {
                tokio::select! {
                    frame = socket.next() => match frame {
                        Some(Ok(Message::Text(text))) => requests.send(text.to_string()).await?,
                        Some(Ok(Message::Close(_))) => _ = goodbyes.fetch_add(1, SeqCst),
                        Some(Ok(Message::Pong(_))) => {}
                        _ => return Ok(()),
                    },
                    Some(reply) = replies.next() => {
                        socket.send(Message::Ping("beat".into())).await.unwrap();
                        socket.send(String::from_utf8(reply?).unwrap().into()).await.unwrap();
                    }
                }
            }
        })
    })
}

#[test]
fn a_web_socket_fits() {
    let goodbyes = Arc::new(AtomicUsize::new(0));
    let port = web_socket_server(goodbyes.clone());
    let client = Adapter::Tokio.client(mcp_sansio_tokio::messages(move || async move {
        let (socket, _) =
            tokio_tungstenite::connect_async(format!("ws://127.0.0.1:{port}")).await?;
        let (sink, stream) = socket.split();
        Ok((stream.try_filter(|it| future::ready(it.is_text() || it.is_binary())), sink))
    }));
    let (watch, large) = (client.watch(), "é".repeat(4 << 20));
    assert_echoes(&client);
    assert!(echo(&client, &large).unwrap() == large);
    client.close();
    eventually("the closing frame comes", || goodbyes.load(SeqCst) == 1);
    drop(client);
    assert!(!watch.into_iter().any(|it| format!("{it:?}").contains("beat")));
}
