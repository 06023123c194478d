//! The host has few file descriptors, or none left.

use std::fs::File;
use std::iter;
use std::time::Instant;

use mcp_sansio_client::{Client, Request, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{Adapter, TestServer, Transport};

use crate::support::{
    ALL, FEW, Host, Kind, SHORT, SLACK, TRANSPORTS, Waiting, assert_all_succeed, each, echo, hang,
    pairs,
};

#[expect(unsafe_code, reason = "std can't set a limit")]
fn limit_descriptors(limit: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: limit, rlim_max: limit };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
}

/// Holds all descriptors but `spare`.
fn use_up(spare: usize) -> Vec<File> {
    limit_descriptors(256);
    let mut files: Vec<_> = iter::from_fn(|| File::open("/dev/null").ok()).collect();
    files.truncate(files.len() - spare);
    files
}

/// Whether the calls get through is left open.
#[track_caller]
fn assert_calls_end(host: &Host, client: &Client) {
    let began = Instant::now();
    let calls =
        [echo("hi"), hang(), hang()].map(|it| host.spawn_call(client, it.total_timeout(SHORT)));
    host.join(&calls);
    assert!(began.elapsed() < SHORT + SLACK, "the calls ended after {:?}", began.elapsed());
}

/// With each spare descriptor the library gets a step further before it runs out.
#[test]
fn with_none_left_at_first_use_calls_end_and_the_next_works() {
    let kinds = [ALL, &[Kind::new(Adapter::Smol, Waiting::Bare)]].concat();
    each(pairs(&kinds, &TRANSPORTS), |(kind, transport)| {
        let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
        let clients = [0, 1, 2, 3, 4, 6, 8, 10].map(|spare| {
            let client = host.client(server.server());
            let _held = use_up(spare);
            assert_calls_end(&host, &client);
            client
        });
        clients.iter().for_each(|client| host.assert_works(client));
    });
}

#[test]
fn with_none_left_later_calls_end_and_the_next_works() {
    each(pairs(ALL, &TRANSPORTS), |(kind, transport)| {
        let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
        let client = host.client(server.server());
        host.assert_works(&client);
        let held = use_up(0);
        assert_calls_end(&host, &client);
        drop(held);
        host.assert_works(&client);

        if transport == Transport::Stdio {
            host.call(&client, Request::call_tool("exit", ())).unwrap_err();
            let held = use_up(0);
            assert_calls_end(&host, &client);
            drop(held);
            host.assert_works(&client);
        }
    });
}

fn a_thousand_calls_succeed(kind: Kind, sessions: usize) {
    // The server keeps the higher limit.
    limit_descriptors(1024);
    let server = TestServer::start(Transport::Http, Era::Legacy);
    limit_descriptors(256);
    let host = Host::new(kind);
    let clients: Vec<_> = (0..sessions).map(|_| host.client(server.server())).collect();
    let slow = |number: usize| Request::call_tool("slow", json!({"message": number.to_string()}));
    // One session's calls come before the next one's, so the first ones can take every descriptor.
    let call = |number| host.spawn_call(&clients[number * sessions / 1000], slow(number));
    let outcomes = host.join(&(0..1000).map(call).collect::<Vec<_>>());
    assert_all_succeed(&outcomes);
    for (number, outcome) in outcomes.into_iter().enumerate() {
        assert_eq!(outcome.unwrap().text(), number.to_string());
    }
}

#[test]
fn a_thousand_http_calls_take_turns_with_256() {
    each(FEW, |&kind| a_thousand_calls_succeed(kind, 1));
}

#[test]
fn a_thousand_http_calls_of_many_sessions_take_turns_with_256() {
    each(FEW, |&kind| a_thousand_calls_succeed(kind, 25));
}
