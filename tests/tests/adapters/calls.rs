//! Calls, and how they end.

use std::time::Duration;
use std::{fs, thread};

use mcp_sansio_client::{Delivery, ErrorKind, Event, Request, State, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{Transport, each_adapter, each_setup, eventually};

use crate::{PATIENCE, assert_works, hanging_call, received, start, stdio_server, text};

#[test]
fn connects_lists_calls_and_closes() {
    each_setup(|setup| {
        let client = setup.client();
        assert_eq!(client.state(), State::Idle);
        let revision = if setup.era == Era::Modern { "2026-07-28" } else { "2025-11-25" };
        assert_eq!(client.connect().unwrap().protocol_version, revision);
        assert_eq!(client.state(), State::Connected);
        assert_eq!(client.list_tools().unwrap().tools[0].name, "echo");
        assert_eq!(client.call_tool("echo", json!({"message": "é\n"})).unwrap().text(), "é\n");
        client.ping().unwrap();
        client.close();
        assert_eq!(client.state(), State::Closed);
    });
}

#[test]
fn calls_in_flight_together_each_get_their_own_answer() {
    each_setup(|setup| {
        let client = setup.client();
        let sizes = (0..40).map(|n| n * n).chain([256 << 10]);
        let calls: Vec<_> = sizes
            .map(|size| (size, start(&client, "echo", json!({"message": "x".repeat(size)}))))
            .collect();
        for (size, call) in calls.into_iter().rev() {
            assert_eq!(call.wait().unwrap().text().len(), size);
        }
    });
}

#[test]
fn a_deadline_ends_its_call_alone() {
    each_setup(|setup| {
        let client = setup.client();
        let patient = hanging_call(&client);
        let hasty = Request::call_tool("hang", ()).idle_timeout(Duration::from_millis(50));
        assert_eq!(client.send(hasty).unwrap_err().kind(), ErrorKind::Timeout);
        assert_works(&client);
        patient.canceller().cancel();
        assert_eq!(patient.wait().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn another_thread_cancels_a_blocked_call() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        let call = hanging_call(&client);
        let canceller = call.canceller();
        let waiter = thread::spawn(|| call.wait());
        canceller.cancel();
        let error = waiter.join().unwrap().unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::Cancelled, Delivery::MayHaveRun));
    });
}

#[test]
fn dropping_a_call_tells_the_server() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        drop(hanging_call(&client));
        let cancelled = received(&client, "notifications/cancelled");
        assert_eq!(
            cancelled.last().unwrap()["params"]["requestId"],
            received(&client, "hang")[0]["id"]
        );
    });
}

#[test]
fn a_call_outlives_its_client() {
    each_adapter(|adapter| {
        let call = start(&adapter.client(stdio_server()), "echo", json!({"message": "alone"}));
        assert_eq!(call.wait().unwrap().text(), "alone");
    });
}

#[test]
fn a_call_that_timed_out_while_queued_never_reaches_the_server() {
    each_adapter(|adapter| {
        let directory = tempfile::tempdir().unwrap();
        let gate = directory.path().join("gate");
        let client = adapter.client(stdio_server());
        text(&client, "pause", json!({"until": gate}));
        // More than a pipe holds. By its deadline the write has begun, and can't finish.
        let limit = Duration::from_millis(100);
        let plug = || Request::call_tool("plug", json!({"padding": "x".repeat(1 << 20)}));
        eventually("the pipe is full", || {
            client.send(plug().total_timeout(limit)).unwrap_err().delivery() != Delivery::NotRun
        });

        let queued = Request::call_tool("echo", json!({"message": "late"})).total_timeout(limit);
        let error = client.send(queued).unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::Timeout, Delivery::NotRun));

        fs::write(&gate, "").unwrap();
        assert_eq!(received(&client, "plug").len(), 1, "it is the same process");
        assert_eq!(received(&client, "echo").len(), 0);
    });
}

#[test]
fn the_call_after_a_crash_starts_a_new_server() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        let first = text(&client, "pid", json!({}));
        let mut watch = client.watch();
        let error = client.call_tool("exit", ()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionClosed);
        assert_eq!(error.delivery(), Delivery::MayHaveRun);
        assert_ne!(text(&client, "pid", json!({})), first);

        let events: Vec<_> = std::iter::from_fn(|| watch.next_timeout(Duration::ZERO)).collect();
        assert!(events.iter().any(|event| matches!(event, Event::State(State::Disconnected(_)))));
        assert!(events.contains(&Event::StateLost), "{events:?}");
    });
}

#[test]
fn close_fails_calls_until_the_next_connect() {
    each_setup(|setup| {
        let client = setup.client();
        let first = text(&client, "pid", json!({}));
        let call = hanging_call(&client);
        client.close();
        let error = call.wait().unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::Closed, Delivery::MayHaveRun));
        let error = client.ping().unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::Closed, Delivery::NotRun));
        client.close();

        client.connect().unwrap();
        assert_eq!(text(&client, "pid", json!({})) != first, setup.transport == Transport::Stdio);
    });
}

#[test]
fn closing_and_connecting_from_many_threads_strands_nobody() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..10 {
                        for outcome in [client.connect().map(drop), client.ping()] {
                            assert!(outcome.err().is_none_or(|e| e.kind() == ErrorKind::Closed));
                        }
                        client.close();
                    }
                });
            }
        });
        client.connect().unwrap();
        assert_works(&client);
    });
}

#[test]
fn a_watch_follows_the_session_until_the_last_client_is_dropped() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        let mut watch = client.watch();
        client.ping().unwrap();
        drop(client);
        let mut states = Vec::new();
        while states.last() != Some(&State::Closed) {
            if let Event::State(state) = watch.next_timeout(PATIENCE).unwrap() {
                states.push(state);
            }
        }
        assert_eq!(states, [State::Connecting, State::Connected, State::Closed]);
        assert_eq!(watch.next(), None);
    });
}
