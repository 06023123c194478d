//! The host has many sessions, and threads are dear.

use std::fs;

use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, eventually};

use crate::support::{DEFAULT, FEW, Host, TRANSPORTS, each, pairs, threads};

#[test]
fn idle_sessions_share_two_threads_that_end_with_the_last() {
    each(DEFAULT, |&kind| {
        let servers = TRANSPORTS.map(|transport| TestServer::start(transport, Era::Legacy));
        let host = Host::new(kind);
        let before = threads();
        // The second round needs the threads to begin again.
        for _ in 0..2 {
            let servers = servers.iter().cycle().take(16);
            let clients: Vec<_> = servers.map(|server| host.client(server.server())).collect();
            clients.iter().for_each(|client| host.assert_works(client));
            let what = format!(
                "16 sessions have the library's thread and the launcher, not {}",
                threads() - before
            );
            eventually(&what, || threads() <= before + 2);

            clients.iter().for_each(|client| host.close(client));
            eventually("the threads have ended", || threads() == before);
        }
    });
}

/// How often the library's thread has gone to sleep.
fn library_sleeps() -> Option<usize> {
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    let mut statuses = tasks.filter_map(|task| fs::read_to_string(task.path().join("status")).ok());
    let status = statuses.find(|status| status.starts_with("Name:\tmcp-sansio\n"))?;
    status.split_once("\nvoluntary_ctxt_switches:")?.1.split_whitespace().next()?.parse().ok()
}

#[test]
fn small_calls_do_not_pass_through_the_library_s_thread() {
    each(pairs(&FEW[..4], &TRANSPORTS), |(kind, transport)| {
        let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
        let client = host.client(server.server());
        // On a busy machine, loans lapse.
        eventually("ten calls wake it at most twice", || {
            let before = library_sleeps();
            (0..10).for_each(|_| host.assert_works(&client));
            before.zip(library_sleeps()).is_some_and(|(before, after)| after <= before + 2)
        });
    });
}
