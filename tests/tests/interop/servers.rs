//! Starting the real servers. One that is missing fails its test.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::{env, thread};

use mcp_sansio_client::Server;
use mcp_sansio_tests::{Transport, eventually};

const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/servers/run");

/// A program that `.ci/install` got from npm.
pub(crate) fn npm_program(name: &str) -> PathBuf {
    installed(&format!("npm/node_modules/.bin/{name}"))
}

/// A program by its path among all that `.ci/install` got.
pub(crate) fn installed(path: &str) -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/servers");
    let servers = env::var_os("MCP_SANSIO_SERVERS").map_or_else(default, PathBuf::from);
    let program = servers.join(path);
    assert!(program.exists(), "{} is missing: run .ci/install", program.display());
    program
}

/// A port that stays free while its server is down. Only a network namespace of the tests' own has
/// such ports, and only there is it safe to start a server that listens on every interface.
pub(crate) fn private_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(4000);
    assert_private_network();
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(crate) fn assert_private_network() {
    let links =
        Command::new("ip").args(["-brief", "link", "show", "up"]).output().expect("ip runs");
    let links = String::from_utf8_lossy(&links.stdout);
    let names: Vec<_> = links.lines().filter_map(|link| link.split(' ').next()).collect();
    assert_eq!(names, ["lo"], "this test needs a network with only loopback: use .ci/interop");
}

/// A server that is ready for clients. One on HTTP is killed when this is dropped.
pub(crate) struct Running {
    server: Server,
    listening: Option<(Child, String)>,
}

impl Running {
    /// One of `tests/servers`, by its name and mode. Port 0 is any.
    pub(crate) fn sdk(name: &str, mode: &str, port: u16) -> Self {
        if mode == "stdio" {
            return Self::stdio(Server::command(LAUNCHER).arg(name));
        }
        let mut child = spawn(Command::new(LAUNCHER).args([name, mode, &port.to_string()]));
        let url = lines(child.stdout.take()).next().unwrap_or_default();
        let running = Self { server: Server::url(&url), listening: Some((child, url)) };
        assert!(!running.url().is_empty(), "{name} did not start: has .ci/install run?");
        running
    }

    /// server-everything, on a [`private_port`] unless it is on stdio.
    pub(crate) fn everything(transport: Transport, port: u16) -> Self {
        let program = npm_program("mcp-server-everything");
        let (mode, path) = match transport {
            Transport::Stdio => return Self::stdio(Server::command(program)),
            Transport::Http => ("streamableHttp", "mcp"),
            Transport::Sse => ("sse", "sse"),
        };
        let mut child = spawn(Command::new(program).arg(mode).env("PORT", port.to_string()));
        show_on_failure(child.stdout.take());
        let url = format!("http://127.0.0.1:{port}/{path}");
        let running = Self { server: Server::url(&url), listening: Some((child, url)) };
        eventually("server-everything listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        running
    }

    fn stdio(server: Server) -> Self {
        let show = |chunk: &[u8]| eprint!("{}", String::from_utf8_lossy(chunk));
        Self { server: server.inherit_env().on_stderr(show), listening: None }
    }

    pub(crate) fn url(&self) -> &str {
        &self.listening.as_ref().expect("the server is on HTTP").1
    }

    /// How a client reaches it. The HTTP transport is left for the client to find.
    pub(crate) fn server(&self) -> Server {
        self.server.clone()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.listening {
            let _ = (child.kill(), child.wait());
        }
    }
}

/// A process that listens on loopback, and is killed when this is dropped.
pub(crate) struct Listener(pub(crate) Child);

impl Listener {
    pub(crate) fn start(command: &mut Command, port: u16) -> Self {
        let mut listener = Self(spawn(command));
        show_on_failure(listener.0.stdout.take());
        eventually("it listens", || {
            assert_eq!(listener.0.try_wait().unwrap(), None, "{command:?} has exited");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        listener
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn spawn(command: &mut Command) -> Child {
    let mut child =
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("it starts");
    show_on_failure(child.stderr.take());
    child
}

/// The test harness keeps what a test's threads print, and shows it if the test fails.
fn show_on_failure(pipe: Option<impl Read + Send + 'static>) {
    thread::spawn(|| lines(pipe).for_each(|line| eprintln!("{line}")));
}

fn lines(pipe: Option<impl Read>) -> impl Iterator<Item = String> {
    BufReader::new(pipe.expect("it is piped")).lines().map_while(Result::ok)
}
