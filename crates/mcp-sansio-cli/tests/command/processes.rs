//! Signals, pipes and terminals. However the command ends, its server ends with it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};

use crate::run::{Ran, Sandbox};
use crate::web::{self, KEY};

crate::trials![
    ctrl_c_cancels_the_call,
    sigterm_ends_a_server_that_outstays_its_stdin,
    ctrl_c_ends_a_handshake,
    ctrl_c_ends_a_question,
    an_error_leaves_no_server,
    a_closed_pipe_ends_it_quietly,
    watch_prints_states_and_notifications,
    a_terminal_gets_a_progress_bar,
    a_terminal_gets_only_text,
    a_question_is_asked_on_a_terminal,
    an_ignored_signal_stays_ignored,
    the_browser_gets_no_secret,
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

pub(crate) fn start_hanging(sandbox: &Sandbox, mut command: Command) -> Child {
    let child = command.spawn().unwrap();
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

pub(crate) fn stop(mut child: Child, signal: Signal) -> Ran {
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
    let ran =
        stop(start_hanging(&sandbox, sandbox.command(&["call", "hang", "SERVER"])), Signal::INT)
            .exits(130);
    assert_eq!(ran.stdout + &ran.stderr, "");
    assert_eq!(sandbox.journal().last().unwrap(), "notifications/cancelled");
    assert_server_is_gone(&sandbox);
}

fn sigterm_ends_a_server_that_outstays_its_stdin() {
    let sandbox = Sandbox::new();
    stop(
        start_hanging(&sandbox, sandbox.command(&["call", "hang", "SERVER", "stubborn"])),
        Signal::TERM,
    )
    .exits(143);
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
    let mut child = sandbox.command(&["call", "ask", "--answers", "-", "SERVER"]).spawn().unwrap();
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

/// The end that a person has, and the end that a program has.
fn terminal() -> (File, File) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let terminal = File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
    (screen.into(), terminal)
}

fn a_terminal_gets_a_progress_bar() {
    let (sandbox, (mut screen, terminal)) = (Sandbox::new(), terminal());
    let child = sandbox.command(&["call", "hang", "SERVER"]).stderr(terminal).spawn().unwrap();
    let seen = read_until(&mut screen, "title");
    assert!(seen.contains("25%") && !seen.contains('\x1b'), "{seen:?}");
    stop(child, Signal::INT).exits(130);
}

fn a_terminal_gets_only_text() {
    let sandbox = Sandbox::new();
    for (args, expected) in [
        (&["read", "note://text"][..], r"\u001b[2J\u001b]0;title\u0007\u009b2J\u000dtext"),
        (&["read", "note://bytes"], "[resource: binary, 3 bytes]"),
        (&["call", "echo", "message=\u{202e}\x1b"], r"\u202e\u001b"),
        (&["prompt", "greet", "name=\u{202e}"], r"\u202e"),
    ] {
        let (mut screen, terminal) = terminal();
        let mut command = sandbox.command(&[args, &["SERVER"]].concat());
        Ran::after(command.stdout(terminal).spawn().unwrap()).exits(0);
        drop(command);
        read_until(&mut screen, expected);
    }
}

fn a_question_is_asked_on_a_terminal() {
    let (sandbox, (mut keys, terminal)) = (Sandbox::new(), terminal());
    let child = sandbox.command(&["call", "visit", "SERVER"]).stdin(terminal).spawn().unwrap();
    keys.write_all(b"y\n").unwrap();
    assert_eq!(Ran::after(child).exits(0).json()["action"], "accept");
}

fn an_ignored_signal_stays_ignored() {
    let sandbox = Sandbox::new();
    let command = sandbox.command_after("trap '' HUP INT QUIT", &["call", "hang", "SERVER"]);
    let child = start_hanging(&sandbox, command);
    for signal in [Signal::HUP, Signal::INT, Signal::QUIT] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    stop(child, Signal::TERM).exits(143);
}

fn the_browser_gets_no_secret() {
    let url = web::serve() + "/guarded";
    let entry = json!({"url": url, "headers": {"X-Api-Key": "Key ${K}"}});
    for (args, secret) in [
        (&["--header-env", "X-Api-Key=K", "--url", &url][..], KEY),
        (&["--config", "mcp.json"], KEY),
        (&["--url-env", "K"], &url),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("mcp.json", json!({"mcpServers": {"a": entry}}).to_string());
        sandbox.write("browser", "env > seen; mv seen journal");
        let mut command = sandbox.command(&[&["login"], args].concat());
        command.envs([
            ("K", secret),
            ("MCP_SANSIO_CLIENT_SECRET", secret),
            ("BROWSER", "sh browser"),
        ]);
        let child = command.spawn().unwrap();
        await_journal(&sandbox, |seen| seen.contains(&"BROWSER=sh browser".into()));
        stop(child, Signal::TERM);
        assert!(!sandbox.journal().iter().any(|line| line.contains(secret)), "{args:?}");
    }
}
