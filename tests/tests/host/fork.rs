//! The host forks, and the child goes on without an `exec`.
#![expect(unsafe_code, reason = "there is no safe fork")]

use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use mcp_sansio_client::{Client, ErrorKind};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport};

use crate::support::{
    ALL, Cues, DEFAULT, Host, Kind, Outcome, SLACK, TRANSPORTS, Waiting, assert_all_succeed, each,
    echo, pairs,
};

/// Does `work` in a forked child. No runtime survives a fork, so the child has a new one, and in
/// place of smol, whose reactor is the process's, an executor that has none.
#[track_caller]
fn in_child(kind: Kind, work: impl FnOnce(&Host)) {
    let waiting = if kind.waiting == Waiting::Smol { Waiting::Bare } else { kind.waiting };
    // SAFETY: the C library keeps its allocator usable in the child, which never returns from here.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it takes no pointer.
        unsafe { libc::alarm(SLACK.as_secs() as _) };
        let work = || work(&Host::new(Kind::new(kind.adapter, waiting)));
        let failed = catch_unwind(AssertUnwindSafe(work)).is_err();
        // SAFETY: it takes no pointer.
        unsafe { libc::_exit(failed.into()) };
    }
    assert!(child > 0, "the fork failed");
    let mut status = 0;
    // SAFETY: the pointer is to a live integer.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    let status = ExitStatus::from_raw(status);
    assert!(status.signal() != Some(libc::SIGALRM), "the forked child hangs");
    assert!(status.success(), "the forked child failed: {status}");
}

/// A call that fails at once doesn't fail by its deadline.
#[track_caller]
fn assert_works_or_fails(outcome: Outcome, expected: &str) {
    match outcome {
        Ok(result) => assert_eq!(result.text(), expected),
        Err(error) => assert_ne!(error.kind(), ErrorKind::Timeout, "{error}"),
    }
}

/// A client that has connected, and its server's process id.
fn connected(kind: Kind, transport: Transport) -> (TestServer, Host, Client, String) {
    let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
    let client = host.client(server.server());
    let pid = host.text(&client, "pid");
    (server, host, client, pid)
}

#[test]
fn a_call_on_an_inherited_client_works_or_fails_at_once() {
    each(pairs(ALL, &TRANSPORTS), |(kind, transport)| {
        let (_server, host, client, pid) = connected(kind, transport);
        let call = |child: &Host| assert_works_or_fails(child.call(&client, echo("hi")), "hi");
        in_child(kind, call);

        let cues = Cues::new();
        let awaited = host.spawn_call(&client, cues.gather(2, "parent"));
        let mut held = Some(host.start(&client, cues.gather(2, "parent")));
        host.until("the calls are in flight", || cues.has("gathered"));
        in_child(kind, call);
        in_child(kind, |child| assert_works_or_fails(child.wait(held.take().unwrap()), "parent"));

        cues.go();
        assert_all_succeed(&host.join(&[awaited]));
        assert_eq!(host.wait(held.unwrap()).unwrap().text(), "parent");
        assert_eq!(host.text(&client, "pid"), pid);
    });
}

/// A lock that the other thread holds at the fork is never released in the child.
#[test]
fn a_thread_that_was_busy_at_the_fork_holds_nothing_up() {
    each(pairs(DEFAULT, &TRANSPORTS), |(kind, transport)| {
        let (server, host, client, pid) = connected(kind, transport);
        let done = Arc::new(AtomicBool::new(false));
        let (shared, is_done, theirs) = (client.clone(), Arc::clone(&done), Host::new(kind));
        let busy = thread::spawn(move || {
            while !is_done.load(SeqCst) {
                theirs.assert_works(&shared);
            }
        });
        host.assert_works(&client);
        for _ in 0..5 {
            in_child(kind, |child| {
                assert_works_or_fails(child.call(&client, echo("hi")), "hi");
                child.close(&client);
                child.assert_works(&child.client(server.server()));
            });
        }
        done.store(true, SeqCst);
        busy.join().unwrap();
        assert_eq!(host.text(&client, "pid"), pid);
    });
}

#[test]
fn closing_or_dropping_in_the_child_leaves_the_parent_unharmed() {
    each(pairs(ALL, &TRANSPORTS), |(kind, transport)| {
        let (_server, host, client, pid) = connected(kind, transport);
        let cues = Cues::new();
        let call = host.start(&client, cues.gather(1, "parent"));
        host.until("the call is in flight", || cues.has("gathered"));

        let mut inherited = Some((call, client));
        in_child(kind, |_| drop(inherited.take()));
        in_child(kind, |child| child.close(&inherited.take().unwrap().1));

        let (call, client) = inherited.unwrap();
        cues.go();
        assert_eq!(host.wait(call).unwrap().text(), "parent");
        assert_eq!(host.text(&client, "pid"), pid);
        let journal = host.text(&client, "journal");
        assert!(
            !journal.contains("notifications/cancelled") && !journal.contains("DELETE"),
            "{journal}"
        );
    });
}

#[test]
fn a_new_client_works_in_the_child() {
    each(pairs(DEFAULT, &TRANSPORTS), |(kind, transport)| {
        let (server, host, client, pid) = connected(kind, transport);
        in_child(kind, |child| {
            let client = child.client(server.server());
            child.assert_works(&client);
            child.close(&client);
        });
        assert_eq!(host.text(&client, "pid"), pid);
    });
}
