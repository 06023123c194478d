//! Callers that do the I/O themselves, and the library's thread that stands in for them.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Blocking, Call, Client, Error, Request};
use mcp_sansio_tests::{each_adapter, eventually};
use serde_json::json;

use crate::assert_echoes;
use crate::process::{after, capture};

fn start_echo(client: &Client<Blocking>, message: &str) -> Call<CallToolResult> {
    client.start(Request::call_tool("echo", json!({"message": message})))
}

fn is_pending<T>(call: &mut Call<T>, waker: &Waker) -> bool {
    Pin::new(call).poll(&mut Context::from_waker(waker)).is_pending()
}

/// Waits for less long than the call's own deadlines, which would wake a thread that overslept.
fn outcome_of<T>(mut call: Call<T>) -> Result<T, Error> {
    let mut outcome = Poll::Pending;
    eventually("the call ends", || {
        outcome = Pin::new(&mut call).poll(&mut Context::from_waker(Waker::noop()));
        outcome.is_ready()
    });
    let Poll::Ready(outcome) = outcome else { unreachable!() };
    outcome
}

#[test]
fn an_exit_is_seen_during_a_call_that_has_no_deadline() {
    each_adapter(|adapter| {
        let client = adapter.client(after("exec 3<&0; sleep 600 <&3 &"));
        for pause in [0, 150] {
            assert_echoes(&client);
            std::thread::sleep(Duration::from_millis(pause));
            let exit = Request::call_tool("exit", ()).idle_timeout(None).total_timeout(None);
            let error = outcome_of(client.start(exit)).unwrap_err();
            assert!(error.to_string().contains("exit status: 3"), "{error}");
        }
    });
}

#[test]
fn the_server_sees_the_end_of_its_input_on_close() {
    each_adapter(|adapter| {
        let (server, stderr) = capture(after("\"$0\" stdio modern; echo saw the end >&2; exit"));
        let client = adapter.client(server);
        (0..3).for_each(|_| assert_echoes(&client));
        client.close();
        eventually("the server ends unsignalled", || stderr().contains("saw the end"));
    });
}

#[test]
fn callers_that_never_take_their_results_do_not_stall_the_others() {
    each_adapter(|adapter| {
        let client = adapter.client(after(""));
        let mut neglected = Vec::new();
        for _ in 0..20 {
            for _ in 0..16 {
                let mut call = start_echo(&client, "neglected");
                neglected.extend(is_pending(&mut call, Waker::noop()).then_some(call));
            }
            for message in ["behind them", "after their results"] {
                assert_eq!(outcome_of(start_echo(&client, message)).unwrap().text(), message);
            }
        }
        assert!(!neglected.is_empty());
    });
}
