//! The host has many sessions, and threads are dear.

use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, eventually};

use crate::support::{DEFAULT, Host, TRANSPORTS, each, threads};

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
