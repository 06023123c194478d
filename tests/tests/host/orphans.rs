//! The host ends without closing its client, or only one of its threads does.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport, eventually};

use crate::support::{Cues, DEFAULT, FEW, Host, Kind, each, pairs, same_case, shell};

#[derive(Clone, Copy, Debug)]
enum End {
    Exit,
    Kill,
    /// As a terminal or a supervisor does it.
    KillGroup,
}

const ENDS: [End; 3] = [End::Exit, End::Kill, End::KillGroup];

/// Runs a host whose server is `script`, in the directory of the cues, and ends it.
fn run_host((kind, end): (Kind, End), script: &str) -> Cues {
    if let Some(directory) = env::var_os("CUES") {
        let host = Host::new(kind);
        let client = host.client(shell(script).current_dir(&directory));
        host.assert_works(&client);
        fs::write(Path::new(&directory).join("connected"), "").unwrap();
        io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
        process::exit(0);
    }
    let cues = Cues::new();
    let mut command = same_case(("CUES", cues.path().to_str().unwrap()));
    let mut host = command.stdin(Stdio::piped()).process_group(0).spawn().unwrap();
    let stdin = host.stdin.take();
    eventually("the host has connected", || cues.has("connected"));
    match end {
        End::Exit => drop(stdin),
        End::Kill => host.kill().unwrap(),
        End::KillGroup => kill(&format!("-{}", host.id())),
    }
    host.wait().unwrap();
    cues
}

fn kill(target: &str) {
    Command::new("/bin/sh").args(["-c", &format!("kill -KILL {target}")]).status().unwrap();
}

/// A zombie has ended, whether or not anything reaps it.
fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|status| !status.contains("zombie"))
}

#[test]
fn a_stubborn_server_and_its_child_are_gone_within_five_seconds() {
    each(pairs(FEW, &ENDS), |case| {
        let cues = run_host(case, "trap '' TERM HUP; sleep 60 & echo $$ $! > pids; serve; wait");
        let ended = Instant::now();
        let pids = fs::read_to_string(cues.path().join("pids")).unwrap();
        let mut left: Vec<_> = pids.split_whitespace().collect();
        assert_eq!(left.len(), 2);
        while !left.is_empty() && ended.elapsed() < Duration::from_secs(5) {
            thread::sleep(Duration::from_millis(50));
            left.retain(|pid| is_running(pid));
        }
        left.iter().for_each(|pid| kill(pid));
        assert!(left.is_empty(), "of the server and its child, {} outlived the host", left.len());
    });
}

#[test]
fn a_server_gets_time_to_save_its_work() {
    each(pairs(FEW, &ENDS), |case| {
        let cues = run_host(case, "serve; sleep 0.5 && : > saved");
        eventually("the server has saved its work", || cues.has("saved"));
    });
}

/// Linux's parent-death signal follows the thread that launched the child.
#[test]
fn a_server_outlives_the_thread_that_first_used_it() {
    each(DEFAULT, |&kind| {
        let first = thread::spawn(move || {
            let host = Host::new(kind);
            let client = host.client(TestServer::start(Transport::Stdio, Era::Legacy).server());
            (host.text(&client, "pid"), client, fs::canonicalize("/proc/thread-self").unwrap())
        });
        let (pid, client, thread) = first.join().unwrap();
        eventually("the thread is gone", || !thread.exists());
        assert_eq!(Host::new(kind).text(&client, "pid"), pid);
    });
}

/// Linux sends that signal when the thread that launched the server ends.
#[test]
fn a_server_that_asks_to_die_with_its_parent_lives() {
    each(FEW, |&kind| {
        let server = TestServer::start(Transport::Stdio, Era::Legacy).server();
        let (server, host) = (server.env("DIE_WITH_PARENT", "1"), Host::new(kind));
        for _ in 0..10 {
            let client = host.client(server.clone());
            assert_eq!(host.text(&client, "pid"), host.text(&client, "pid"));
        }
    });
}
