//! A progress callback is slower than the server's reports.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use mcp_sansio_client::{ErrorKind, Request, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport};

use crate::support::{ALL, Host, Kind, TRANSPORTS, each, pairs, with_enough_time};

const CALLBACK: Duration = Duration::from_millis(300);

fn the_deadline_holds((kind, transport): (Kind, Transport), hang: bool) {
    let (server, host) = (TestServer::start(transport, Era::Legacy), Host::new(kind));
    let client = host.client(server.server());
    with_enough_time(|deadline| {
        host.assert_works(&client);
        let flood = json!({"method": "notifications/progress", "times": 500, "hang": hang});
        let call = host.start(&client, Request::call_tool("notify", flood).total_timeout(deadline));
        let (due, (report, callbacks)) = (Instant::now() + deadline, mpsc::channel());
        let outcome = host.wait(call.on_progress(move |_| {
            report.send(Instant::now()).unwrap();
            // By then the test has failed, and need not take minutes to say so.
            if due.elapsed() < CALLBACK * 3 {
                thread::sleep(CALLBACK);
            }
        }));

        let (early, late): (Vec<_>, Vec<_>) = callbacks.try_iter().partition(|began| *began < due);
        assert!(late.len() <= 1, "{} callbacks began after the deadline", late.len());
        match outcome {
            Ok(result) => assert!(!hang && result.text() == "notified"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Timeout, "{error}"),
        }
        !early.is_empty()
    });
    host.assert_works(&client);
}

#[test]
fn it_does_not_hold_an_unanswered_call_past_its_deadline() {
    each(pairs(ALL, &TRANSPORTS), |case| the_deadline_holds(case, true));
}

#[test]
fn it_does_not_hold_an_answered_call_past_its_deadline() {
    each(pairs(ALL, &TRANSPORTS), |case| the_deadline_holds(case, false));
}
