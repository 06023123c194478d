//! The host's network may vanish under a quiet stream, which only TCP keep-alive finds out.

use std::fs;
use std::os::fd::BorrowedFd;

use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport};
use socket2::SockRef;

use crate::support::{ALL, Cues, Host, each};

/// For each socket of this process that is connected to `origin`, whether it has keep-alive on.
#[expect(unsafe_code, reason = "the sockets are the client's, and known only by number")]
fn keep_alives(origin: &str) -> Vec<bool> {
    let keep_alive = |file: fs::DirEntry| {
        // SAFETY: it is only asked about, so one that has been closed gives an error at worst.
        let descriptor =
            unsafe { BorrowedFd::borrow_raw(file.file_name().to_str()?.parse().ok()?) };
        let socket = SockRef::from(&descriptor);
        let peer = socket.peer_addr().ok()?.as_socket()?;
        socket.keepalive().ok().filter(|_| origin == format!("http://{peer}"))
    };
    fs::read_dir("/dev/fd").unwrap().flatten().filter_map(keep_alive).collect()
}

#[test]
fn every_socket_has_it_on() {
    each(ALL, |&kind| {
        let (server, host) = (TestServer::start(Transport::Http, Era::Legacy), Host::new(kind));
        let (client, cues) = (host.client(server.server()), Cues::new());
        let _calls = [(); 2].map(|()| host.spawn_call(&client, cues.gather(2, "")));
        host.until("the calls are in flight", || cues.has("gathered"));
        let found = keep_alives(server.origin());
        assert!(found.len() >= 2 && !found.contains(&false), "keep-alive is {found:?}");
    });
}
