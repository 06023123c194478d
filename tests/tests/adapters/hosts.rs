//! What a host with extensions and policies of its own needs.

use std::sync::mpsc;
use std::time::Duration;

use mcp_sansio_client::{Delivery, ErrorKind, Json, Request, State, Value, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{Transport, each_adapter, each_setup};

use crate::{assert_works, journal, received, start, stdio_server};

#[test]
fn after_a_crash_the_set_up_reaches_the_new_server_before_any_call() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        client.set_up([Request::call_tool("slow", json!({"message": "policy"}))]).unwrap();
        for _ in 0..3 {
            start(&client, "exit", json!({})).wait().unwrap_err();
            let journal = journal(&client);
            let tools: Vec<_> =
                journal.iter().filter_map(|it| it["params"]["name"].as_str()).collect();
            assert_eq!(tools, ["slow", "journal"]);
        }
    });
}

#[test]
fn a_set_up_that_fails_lets_no_call_through_until_it_is_replaced() {
    each_setup(|setup| {
        let client = setup.client();
        let refusal = client.set_up([Request::new("x/policy", ())]).unwrap_err();
        assert!(refusal.message().contains("x/policy"), "{refusal}");
        assert_eq!(
            start(&client, "pid", json!({})).wait().unwrap_err().delivery(),
            Delivery::NotRun
        );
        client.set_up([Request::ping()]).unwrap();
        assert_eq!(received(&client, "pid"), [] as [Value; 0]);
    });
}

#[test]
fn without_reconnecting_a_server_is_launched_again_only_by_connect() {
    each_adapter(|adapter| {
        let builder = adapter.builder(stdio_server());
        let client = builder.configure(|config| config.reconnect(false)).build().unwrap();
        start(&client, "exit", json!({})).wait().unwrap_err();
        let error = client.ping().unwrap_err();
        assert_eq!(
            (error.kind(), error.delivery()),
            (ErrorKind::ConnectionClosed, Delivery::NotRun)
        );
        client.connect().unwrap();
        assert_works(&client);
    });
}

#[test]
fn the_server_s_info_outlasts_a_close_and_opens_nothing() {
    each_setup(|setup| {
        let client = setup.client();
        assert_eq!((client.server_info(), client.state()), (None, State::Idle));
        let info = client.connect().unwrap();
        client.close();
        assert_eq!((client.server_info(), client.state()), (Some(info), State::Closed));
    });
}

#[test]
fn one_handler_answers_any_request_and_knows_its_call() {
    each_setup(|setup| {
        let answer = |params: Json, method: &str, call| {
            (method == "x/confirm")
                .then(|| json!({"params": params, "call": Option::map(call, u64::from)}))
        };
        let blocking = setup
            .builder()
            .on_request(move |params, asking| Ok(answer(params, asking.method(), asking.call())));
        let asynchronous =
            (setup.builder().asynchronous()).on_request(async move |params, asking| {
                Ok(answer(params, asking.method(), asking.call()))
            });
        for client in [blocking.build().unwrap(), asynchronous.blocking().build().unwrap()] {
            let call = start(&client, "ask", json!({"method": "x/confirm", "params": {"n": 1}}));
            let expected = json!({"params": {"n": 1}, "call": u64::from(call.id())});
            assert_eq!(call.wait().unwrap().text().parse::<Value>().unwrap(), expected);

            let unknown = start(&client, "ask", json!({"method": "x/other"})).wait();
            match setup.era {
                Era::Legacy => assert!(unknown.unwrap().text().contains("-32601")),
                Era::Modern => assert_eq!(unknown.unwrap_err().kind(), ErrorKind::Handler),
            }
        }
    });
}

#[test]
fn a_call_s_callback_gets_notifications_of_any_method() {
    each_setup(|setup| {
        let (client, (sender, seen)) = (setup.client(), mpsc::channel());
        // Only Streamable HTTP tells whose a notification is when that names no call.
        let method =
            if setup.transport == Transport::Http { "x/output" } else { "notifications/progress" };
        let call = start(&client, "notify", json!({"method": method, "times": 2}));
        call.on_notification(move |note| sender.send(note.method().to_owned()).unwrap())
            .wait()
            .unwrap();
        assert_eq!(Vec::from_iter(seen), [method; 2]);
    });
}

#[test]
fn the_server_s_own_time_runs_out() {
    each_setup(|setup| {
        let request = Request::call_tool("hang", ()).server_timeout(Duration::from_millis(20));
        let error = setup.client().send(request).unwrap_err();
        assert_eq!(error.remedy().unwrap().method(), "Config::server_timeout");
    });
}
