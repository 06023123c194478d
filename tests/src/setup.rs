//! Starting the [test server](crate::server), in every way that it can be reached.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use mcp_sansio_client::{Blocking, Builder, Client, HttpTransport, Server};

use crate::Adapter;
use crate::server::Era;

/// The path of the `test-server` binary, which cargo builds for this package's integration tests.
pub fn test_server() -> PathBuf {
    let mut path = env::current_exe().expect("a test has a path");
    path.pop();
    if path.ends_with("deps") {
        path.pop();
    }
    path.join("test-server").with_extension(env::consts::EXE_EXTENSION)
}

/// How the test server is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// As the client's child process.
    Stdio,
    /// By Streamable HTTP.
    Http,
    /// By the HTTP+SSE transport of 2024-11-05.
    Sse,
}

/// A test server that is ready for clients. One on HTTP is a process that ends when this is dropped.
#[derive(Debug)]
pub struct TestServer {
    server: Server,
    listening: Option<(Child, String)>,
}

impl TestServer {
    /// Starts one. On stdio there is nothing to start, since each client launches its own.
    pub fn start(transport: Transport, era: Era) -> Self {
        let era = era.name();
        let (path, transport) = match transport {
            Transport::Stdio => {
                let server = Server::command(test_server()).args(["stdio", era]);
                return Self { server, listening: None };
            }
            Transport::Http => ("mcp", HttpTransport::Auto),
            Transport::Sse => ("sse", HttpTransport::Sse),
        };
        let mut child = Command::new(test_server())
            .args(["http", era])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the test server starts");
        let mut origin = String::new();
        let stdout = child.stdout.take().expect("stdout is piped");
        BufReader::new(stdout).read_line(&mut origin).expect("the test server prints its origin");
        let origin = origin.trim().to_owned();
        let server = Server::url(format!("{origin}/{path}")).transport(transport);
        Self { server, listening: Some((child, origin)) }
    }

    /// How a client reaches it.
    pub fn server(&self) -> Server {
        self.server.clone()
    }

    /// `http://127.0.0.1:PORT`, unless it is on stdio.
    pub fn origin(&self) -> &str {
        &self.listening.as_ref().expect("the server is on HTTP").1
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.listening {
            let _ = (child.kill(), child.wait());
        }
    }
}

/// One adapter, with a fresh test server of one era on one transport.
#[derive(Debug)]
pub struct Setup {
    /// The adapter under test.
    pub adapter: Adapter,
    /// How the server is reached.
    pub transport: Transport,
    /// What the server speaks.
    pub era: Era,
    /// The server.
    pub server: TestServer,
}

impl Setup {
    /// The adapter's builder for the server.
    pub fn builder(&self) -> Builder<Blocking> {
        self.adapter.builder(self.server.server())
    }

    /// A client with the default settings, not yet connected.
    pub fn client(&self) -> Client<Blocking> {
        self.adapter.client(self.server.server())
    }
}

/// Runs `test` on each adapter, transport and era. A failed test's output ends with the one that
/// failed.
pub fn each_setup(mut test: impl FnMut(&Setup)) {
    use {Era::*, Transport::*};
    for adapter in Adapter::ALL {
        for (transport, era) in
            [(Stdio, Legacy), (Stdio, Modern), (Http, Legacy), (Http, Modern), (Sse, Legacy)]
        {
            eprintln!("setup: {adapter:?}, {transport:?}, {era:?}");
            test(&Setup { adapter, transport, era, server: TestServer::start(transport, era) });
        }
    }
}

/// Waits until `holds` is true, for longer than a loaded machine needs.
///
/// # Panics
/// With `what`, if it never is.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never came to pass that {what}");
        thread::sleep(Duration::from_millis(5));
    }
}
