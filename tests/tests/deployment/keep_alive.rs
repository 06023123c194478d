use std::sync::Barrier;

use mcp_sansio_client::Delivery::MayHaveRun;
use mcp_sansio_client::Request;
use mcp_sansio_tests::{each_adapter, eventually};
use serde_json::json;

use crate::mock::{Authority, Origin, Then, sized};
use crate::{assert_echoes, assert_fails, echo};

fn call(message: &str) -> Request<mcp_sansio::model::CallToolResult> {
    Request::call_tool("echo", json!({"message": message}))
}

#[test]
fn calls_in_turn_share_a_connection_until_the_client_closes() {
    each_adapter(|adapter| {
        let origin = Origin::echoing(None);
        let client = adapter.client(origin.server());
        (0..20).for_each(|_| assert_echoes(&client));
        assert_eq!(origin.accepted(), 1);
        client.close();
        eventually("the connection is closed", || origin.open() == 0);
    });
}

#[test]
fn calls_at_once_get_a_connection_each_and_the_next_batch_reuses_them() {
    const CALLS: usize = 32;
    each_adapter(|adapter| {
        let all_in_flight = Barrier::new(CALLS);
        let origin = Origin::start(None, move |call| {
            all_in_flight.wait();
            call.echo()
        });
        let client = adapter.client(origin.at("http://localhost"));
        for _ in 0..2 {
            let calls: Vec<_> = (0..CALLS).map(|n| client.start(call(&n.to_string()))).collect();
            for (n, call) in calls.into_iter().enumerate() {
                assert_eq!(call.wait().unwrap().text(), n.to_string());
            }
        }
        assert_eq!(origin.accepted(), CALLS);
    });
}

#[test]
fn a_connection_that_the_server_closed_while_idle_is_passed_over() {
    let authority = Authority::new("ours");
    for (url, tls) in
        [("http://localhost", None), ("https://localhost", authority.server("localhost"))]
    {
        each_adapter(|adapter| {
            let origin = Origin::echoing(tls.clone());
            let client = adapter.client(origin.at(url).root_certificates(authority.pem()));
            for message in ["first", "second"] {
                assert_eq!(echo(&client, message).unwrap(), message);
                origin.close_connections();
                // On Windows, shutting a socket down doesn't end a read that is blocked on it.
                eventually("the server has closed", || cfg!(windows) || origin.open() == 0);
            }
            assert_eq!(origin.messages(), ["first", "second"]);
        });
    }
}

#[test]
fn a_call_whose_reused_connection_closes_unanswered_is_not_sent_again() {
    each_adapter(|adapter| {
        let origin = Origin::start(None, |call| match call.message {
            "hello" => Ok(Then::Close),
            _ => call.echo(),
        });
        let client = adapter.client(origin.server());
        echo(&client, "before").unwrap();
        assert_fails(&client, MayHaveRun, "closed before a response came");
        echo(&client, "after").unwrap();
        assert_eq!(origin.messages(), ["before", "hello", "after"]);
    });
}

#[test]
fn an_idle_connection_is_let_go_before_the_server_s_stated_timeout() {
    each_adapter(|adapter| {
        let origin = Origin::start(None, |mut call| {
            let text = sized(&call.answer).replace("timeout=60", "timeout=1");
            call.send(&text, Then::Keep)
        });
        let client = adapter.client(origin.server());
        assert_echoes(&client);
        eventually("the client lets go", || origin.open() == 0);
        assert_echoes(&client);
    });
}

#[test]
fn cancelling_a_call_closes_its_connection() {
    each_adapter(|adapter| {
        let origin = Origin::start(None, |_| Ok(Then::Keep));
        let client = adapter.client(origin.server());
        let call = client.start(call("never answered"));
        eventually("the call arrives", || !origin.messages().is_empty());
        drop(call);
        eventually("the connection is closed", || origin.open() == 0);
    });
}
