//! A server's own stdin and stdout.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use mcp_sansio_server::{Value, json};
use mcp_sansio_tests::{Adapter, each_adapter};

fn command(adapter: Adapter) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gauntlet-server"));
    command.arg(format!("{adapter:?}").to_lowercase());
    command
}

fn requests(count: usize, name: &str, arguments: Value) -> String {
    let request = |id, method, params| {
        format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    };
    let call = |id| request(id, "tools/call", json!({"name": name, "arguments": arguments}));
    request(0, "initialize", json!({"protocolVersion": "2025-11-25"}))
        + &(1..=count).map(call).collect::<String>()
}

/// How many replies have this text, of those after the handshake's. All must be JSON.
fn count(output: &[u8], text: &str) -> usize {
    let replies = str::from_utf8(output)
        .unwrap()
        .lines()
        .map(|it| serde_json::from_str::<Value>(it).unwrap());
    replies.filter(|it| it["result"]["content"][0]["text"] == text).count()
}

#[test]
fn more_requests_than_can_be_in_progress_are_all_served_from_a_pipe() {
    each_adapter(|adapter| {
        let arguments = json!({"tag": "t", "ms": 50, "report": {"every_ms": 0, "pad": 0}});
        let mut child =
            command(adapter).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(requests(3000, "wait", arguments).as_bytes()));
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        assert_eq!(count(&output.stdout, "t"), 3000);
    });
}

#[test]
fn stdin_and_stdout_can_be_files() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    fs::write(&input, requests(3000, "echo", json!({"text": "hi"})).trim_end()).unwrap();
    each_adapter(|adapter| {
        let (stdin, stdout) = (File::open(&input).unwrap(), File::create(&output).unwrap());
        assert!(command(adapter).stdin(stdin).stdout(stdout).status().unwrap().success());
        assert_eq!(count(&fs::read(&output).unwrap(), "hi"), 3000);
    });
}

/// Node gives its children sockets.
#[cfg(unix)]
#[test]
fn on_a_socket_what_is_printed_goes_to_stderr_and_the_socket_is_left_as_it_was() {
    use std::io::Read;
    use std::net::Shutdown;
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    each_adapter(|adapter| {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        let end = || OwnedFd::from(theirs.try_clone().unwrap());
        ours.write_all(requests(1, "noisy", json!({})).as_bytes()).unwrap();
        ours.shutdown(Shutdown::Write).unwrap();
        let output = command(adapter).stdin(end()).stdout(end()).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b"noise\nnoise\n"[..]));
        assert!(!socket2::SockRef::from(&theirs).nonblocking().unwrap());
        drop(theirs);
        let mut replies = Vec::new();
        ours.read_to_end(&mut replies).unwrap();
        assert_eq!(count(&replies, "done"), 1);
    });
}
