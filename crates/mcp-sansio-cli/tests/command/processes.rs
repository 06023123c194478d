//! Signals, pipes and terminals. However the command ends, its server ends with it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::Child;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use rustix::pty::{self, OpenptFlags};
use serde_json::Value;

use crate::run::{Ran, Sandbox};

crate::trials![
    ctrl_c_cancels_the_call,
    sigterm_ends_a_server_that_outstays_its_stdin,
    ctrl_c_ends_a_handshake,
    ctrl_c_ends_a_question,
    an_error_leaves_no_server,
    a_closed_pipe_ends_it_quietly,
    watch_prints_states_and_notifications,
    a_terminal_gets_a_progress_bar,
];

fn await_journal(sandbox: &Sandbox, is_ready: impl Fn(&[String]) -> bool) {
    for _ in 0..3000 {
        if is_ready(&sandbox.journal()) {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("the server only saw {:?}", sandbox.journal());
}

fn start_hanging(sandbox: &Sandbox, manner: &str) -> Child {
    let child = sandbox.command(&["call", "hang", "SERVER", manner]).spawn().unwrap();
    await_journal(sandbox, |journal| journal.contains(&"tools/call".into()));
    child
}

/// Reads until `text` has come, and gives all that did.
fn read_until(source: &mut impl Read, text: &str) -> String {
    let mut seen = Vec::new();
    while !seen.ends_with(text.as_bytes()) {
        let mut byte = [0];
        let read = source.read_exact(&mut byte);
        assert!(read.is_ok(), "no {text:?} in {:?}", String::from_utf8_lossy(&seen));
        seen.extend(byte);
    }
    String::from_utf8(seen).unwrap()
}

fn stop(mut child: Child, signal: Signal) -> Ran {
    let _open_until_the_end = child.stdin.take();
    kill_process(Pid::from_child(&child), signal).unwrap();
    Ran::after(child)
}

#[track_caller]
fn assert_server_is_gone(sandbox: &Sandbox) {
    let server = Pid::from_raw(sandbox.journal()[0].parse().unwrap()).unwrap();
    assert!(test_kill_process(server).is_err(), "the server still runs");
}

fn ctrl_c_cancels_the_call() {
    let sandbox = Sandbox::new();
    let ran = stop(start_hanging(&sandbox, "polite"), Signal::INT).exits(130);
    assert_eq!(ran.stdout + &ran.stderr, "");
    assert_eq!(sandbox.journal().last().unwrap(), "notifications/cancelled");
    assert_server_is_gone(&sandbox);
}

fn sigterm_ends_a_server_that_outstays_its_stdin() {
    let sandbox = Sandbox::new();
    stop(start_hanging(&sandbox, "stubborn"), Signal::TERM).exits(143);
    assert_server_is_gone(&sandbox);
}

fn ctrl_c_ends_a_handshake() {
    let sandbox = Sandbox::new();
    let child = sandbox.command(&["tools", "SERVER", "mute", "stubborn"]).spawn().unwrap();
    await_journal(&sandbox, |journal| !journal.is_empty());
    stop(child, Signal::INT).exits(130);
    assert_server_is_gone(&sandbox);
}

fn ctrl_c_ends_a_question() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["call", "ask", "SERVER"]).spawn().unwrap();
    read_until(child.stderr.as_mut().unwrap(), "optional):");
    stop(child, Signal::INT).exits(130);
    assert_server_is_gone(&sandbox);
}

fn an_error_leaves_no_server() {
    let sandbox = Sandbox::new();
    sandbox.run(&["call", "no-such-tool", "SERVER", "stubborn"]).exits(2);
    assert_server_is_gone(&sandbox);
}

fn a_closed_pipe_ends_it_quietly() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["call", "long", "SERVER", "stubborn"]).spawn().unwrap();
    read_until(&mut child.stdout.take().unwrap(), "line\n");
    assert_eq!(Ran::after(child).exits(0).stderr, "");
    assert_server_is_gone(&sandbox);
}

fn watch_prints_states_and_notifications() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["watch", "note://text", "SERVER"]).spawn().unwrap();
    let seen = read_until(child.stdout.as_mut().unwrap(), "notifications/resources/updated");
    assert!(seen.contains("connected") && seen.contains("\\u001b[2J"), "{seen}");
    stop(child, Signal::INT).exits(130);
    assert_server_is_gone(&sandbox);

    let mut child = sandbox.command(&["watch", "note://text", "--json", "SERVER"]).spawn().unwrap();
    let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert!(events.any(|event| event["state"] == "connected"));
    assert!(events.any(|event| event["params"]["uri"] == "note://text"));
    drop(events);
    stop(child, Signal::TERM).exits(143);

    sandbox.run(&["watch", "--timeout", "3", "SERVER"]).prints("connected");
}

fn a_terminal_gets_a_progress_bar() {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let terminal = File::options().write(true).open(name.to_str().unwrap()).unwrap();

    let sandbox = Sandbox::new();
    let child = sandbox.command(&["call", "hang", "SERVER"]).stderr(terminal).spawn().unwrap();
    let mut screen = File::from(screen);
    let seen = read_until(&mut screen, "title");
    assert!(seen.contains("25%") && !seen.contains('\x1b'), "{seen:?}");
    stop(child, Signal::INT).exits(130);
}
