//! The processes that the tests start, and how a test watches them.
//!
//! Each connects to its test, says what it was started with, and exits if the test hangs up. The
//! connection ends with the process, so no process id is needed, and none can be reused.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{self, Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use mcp_sansio_client::Server;
use mcp_sansio_tests::server::{Era, serve_lines};
use mcp_sansio_tests::{Adapter, eventually};
use serde_json::{Value, json};

#[expect(unsafe_code, reason = "std knows nothing of consoles")]
// SAFETY: these are the signatures in `wincon.h`, and neither takes an argument.
unsafe extern "system" {
    safe fn FreeConsole() -> i32;
    safe fn GetConsoleWindow() -> isize;
}

/// Plays the role of `play ADDRESS ROLE ARGUMENT...` and exits, if the arguments are those.
pub(crate) fn play_if_asked() {
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let ["play", address, role, rest @ ..] = &args[..] else { return };
    report(address, role, rest);
    let serve = || serve_lines(Era::Modern, BufReader::new(io::stdin()), io::stdout()).unwrap();
    match (*role, rest) {
        ("server", _) => serve(),
        ("failing", _) => {
            eprintln!("no API key");
            process::exit(7);
        }
        // It ignores the end of its input, and its child holds all three pipes.
        ("stubborn", _) => {
            let _grandchild = command(address, "grandchild").spawn();
            serve();
            stay();
        }
        ("host", [adapter, role]) => host(address, adapter.parse().unwrap(), role),
        _ => stay(),
    }
    process::exit(0);
}

/// Like a GUI program, it has no console. It exits with no `close` once its input ends.
fn host(address: &str, adapter: Adapter, role: &str) -> ! {
    FreeConsole();
    let client = adapter.client(server(address, role));
    client.ping().unwrap();
    // It inherits every handle that can be inherited, and outlives the host.
    let _bystander = command(address, "bystander").stdin(Stdio::null()).spawn();
    io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
    process::exit(0);
}

fn stay() -> ! {
    loop {
        thread::park();
    }
}

fn report(address: &str, role: &str, args: &[&str]) {
    let variables: HashMap<_, _> =
        env::vars().map(|(name, value)| (name.to_uppercase(), value)).collect();
    let report = json!({
        "role": role,
        "args": args,
        "directory": env::current_dir().unwrap(),
        "variables": variables,
        "has_window": GetConsoleWindow() != 0,
    });
    let mut line = TcpStream::connect(address).unwrap();
    line.write_all(format!("{report}\n").as_bytes()).unwrap();
    thread::spawn(move || {
        let _ = line.read(&mut [0]);
        process::exit(1);
    });
}

fn command(address: &str, role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["play", address, role]);
    command
}

fn server(address: &str, role: &str) -> Server {
    Server::command(env::current_exe().unwrap()).args(["play", address, role])
}

/// A test's end of the connections.
pub(crate) struct Stage {
    listener: TcpListener,
    address: String,
    unclaimed: Vec<Actor>,
}

impl Stage {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        Self { listener, address, unclaimed: Vec::new() }
    }

    pub(crate) fn server(&self, role: &str) -> Server {
        server(&self.address, role)
    }

    /// A batch file that passes its arguments to a server, as `npx.cmd` does.
    pub(crate) fn batch_file(&self) -> String {
        let program = env::current_exe().unwrap();
        format!("@\"{}\" play {} server %*\r\n", program.display(), self.address)
    }

    /// Starts a host whose server plays `role`, with these variables added to its own.
    pub(crate) fn host(&self, adapter: Adapter, role: &str, variables: &[(&str, &str)]) -> Child {
        let mut command = command(&self.address, "host");
        command.args([&format!("{adapter:?}").to_lowercase(), role]);
        command.envs(variables.iter().copied()).stdin(Stdio::piped()).spawn().unwrap()
    }

    /// Waits for the next process that plays `role`.
    pub(crate) fn actor(&mut self, role: &str) -> Actor {
        loop {
            if let Some(at) = self.unclaimed.iter().position(|it| it.report["role"] == role) {
                return self.unclaimed.remove(at);
            }
            eventually(&format!("a {role} starts"), || {
                self.listener.accept().map(|(it, _)| self.unclaimed.push(Actor::new(it))).is_ok()
            });
        }
    }
}

/// A process that plays a role. It exits when this is dropped.
pub(crate) struct Actor {
    line: TcpStream,
    pub(crate) report: Value,
}

impl Actor {
    fn new(line: TcpStream) -> Self {
        line.set_nonblocking(false).unwrap();
        let mut report = String::new();
        BufReader::new(&line).read_line(&mut report).unwrap();
        Self { line, report: serde_json::from_str(&report).unwrap() }
    }

    pub(crate) fn ends_within(&mut self, time: Duration) -> bool {
        self.line.set_read_timeout(Some(time)).unwrap();
        !self.line.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::TimedOut)
    }
}
