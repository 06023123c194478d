//! The runtime that last used a session stops running, or is dropped.

use mcp_sansio_client::{Change, Interest, Request, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport, eventually};
use smol::future::poll_once;

use crate::support::{Cues, DEFAULT, Host, Kind, SLACK, TRANSPORTS, Waiting, each, hang, pairs};

/// `leave` runs the rest of the test once the host's runtime is out of the picture.
fn the_session_is_served((kind, transport): (Kind, Transport), leave: fn(Host, &mut dyn FnMut())) {
    let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
    let (client, cues) = (host.client(server.server()), Cues::new());
    host.assert_works(&client);
    let mut changes = client.blocking().subscribe(Interest::new().tools()).unwrap();
    host.call(&client, Request::call_tool("nudge", json!({"cues": cues.path()}))).unwrap();

    leave(host, &mut || {
        cues.go();
        eventually("the ping is answered", || cues.has("answered"));
        while changes.next_timeout(SLACK).expect("the notification came") != Change::Tools {}
    });
}

#[test]
fn a_session_is_served_while_its_last_runtime_idles() {
    each(pairs(DEFAULT, &TRANSPORTS), |case| {
        the_session_is_served(case, |host, rest| host.stalled(rest))
    });
}

#[test]
fn a_session_is_served_after_its_last_runtime_is_dropped() {
    each(pairs(DEFAULT, &TRANSPORTS), |case| {
        the_session_is_served(case, |host, rest| {
            drop(host);
            rest();
        });
    });
}

fn awaiting() -> Vec<Kind> {
    DEFAULT.iter().copied().filter(|kind| kind.waiting != Waiting::Blocking).collect()
}

#[test]
fn a_call_that_was_polled_once_is_finished_without_its_runtime() {
    each(pairs(&awaiting(), &TRANSPORTS), |(kind, transport)| {
        let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
        let client = host.client(server.server());
        // More than a pipe holds, so the server gets to its cues only if the client does its part.
        let large = "x".repeat(1 << 18);
        // The first call has the handshake still before it.
        for cues in [Cues::new(), Cues::new()] {
            let mut call = host.start(&client, cues.gather(1, &large));
            assert!(host.block_on(poll_once(&mut call)).is_none());
            host.stalled(|| {
                eventually("the call is sent", || cues.has("gathered"));
                cues.go();
                eventually("the answer is taken", || cues.has("answered"));
                assert!(call.wait().unwrap().text() == large);
            });
        }
    });
}

#[test]
fn a_call_that_was_polled_once_holds_up_no_other_caller() {
    each(pairs(&awaiting(), &TRANSPORTS), |(kind, transport)| {
        let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
        let client = host.client(server.server());
        for &other in DEFAULT {
            let mut call = host.start(&client, hang());
            assert!(host.block_on(poll_once(&mut call)).is_none());
            host.stalled(|| Host::new(other).assert_works(&client));
        }
    });
}
