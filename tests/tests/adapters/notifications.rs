//! Progress, log messages, subscriptions and readers that fall behind.

use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use mcp_sansio_blocking::{Client, Watch};
use mcp_sansio_client::{Change, ErrorKind, Event, Interest, Value, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport, each_adapter, each_setup, eventually};

use crate::{PATIENCE, assert_works, received, start, stdio_server, text};

fn progress(times: usize) -> Value {
    json!({"method": "notifications/progress", "times": times})
}

fn log(data: &str) -> Value {
    json!({"method": "notifications/message", "params": {"level": "error", "data": data}})
}

/// The notifications and gaps that the watch holds now.
fn drain(watch: &mut Watch) -> Vec<Event> {
    let events = iter::from_fn(|| watch.next_timeout(Duration::ZERO));
    events.filter(|event| matches!(event, Event::Notification(_) | Event::Lagged(_))).collect()
}

fn update(client: &Client, uri: &str, times: usize) {
    text(client, "update", json!({"uri": uri, "times": times}));
}

#[test]
fn progress_reaches_its_own_call_even_before_a_callback_is_attached() {
    each_setup(|setup| {
        let client = setup.client();
        let calls = [2, 3].map(|times| (times, start(&client, "notify", progress(times))));
        eventually("the server ran both", || received(&client, "notify").len() == 2);
        for (times, call) in calls {
            let (report, reports) = mpsc::channel();
            call.on_progress(move |p| report.send(p.progress as usize).unwrap()).wait().unwrap();
            assert_eq!(Vec::from_iter(reports), Vec::from_iter(1..=times));
        }
    });
}

#[test]
fn a_log_message_goes_to_its_call_where_that_is_known_and_otherwise_to_the_watch() {
    each_setup(|setup| {
        let client = setup.client();
        let mut watch = client.watch();
        let (report, reports) = mpsc::channel();
        let call = start(&client, "notify", log("taken"));
        call.on_log(move |message| report.send(message.data.to_string()).unwrap()).wait().unwrap();
        text(&client, "notify", log("untaken"));

        let watched = drain(&mut watch).into_iter().filter_map(|event| match event {
            Event::Notification(note) => Some(note.log_message()?.data.to_string()),
            _ => None,
        });
        let both = [r#""taken""#, r#""untaken""#];
        let (to_call, to_watch) = both.split_at(usize::from(setup.transport == Transport::Http));
        assert_eq!(Vec::from_iter(reports), to_call);
        assert_eq!(Vec::from_iter(watched), to_watch);
    });
}

#[test]
fn a_task_s_status_reaches_the_call_that_became_it() {
    each_adapter(|adapter| {
        let client = adapter.client(TestServer::start(Transport::Stdio, Era::Modern).server());
        let task =
            |status: &str| json!({"taskId": "t", "status": status, "pollIntervalMs": 60_000});
        let mut created = task("working");
        created["resultType"] = "task".into();
        let call = start(&client, "reply", json!({"result": created}));
        assert_works(&client);
        let mut status = task("working");
        status["statusMessage"] = "halfway".into();
        text(&client, "notify", json!({"method": "notifications/tasks", "params": status}));

        let ((report, reports), canceller) = (mpsc::channel(), call.canceller());
        let call = call.on_task(move |task| {
            report.send(task.status_message).unwrap();
            canceller.cancel();
        });
        assert_eq!(call.wait().unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(Vec::from_iter(reports), [Some("halfway".to_owned())]);
    });
}

#[test]
fn a_callback_may_make_blocking_calls_or_panic() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        let inner = client.clone();
        let call =
            start(&client, "notify", progress(20)).on_progress(move |_| assert_works(&inner));
        assert_eq!(call.wait().unwrap().text(), "notified");

        let call = start(&client, "notify", progress(1)).on_progress(|_| panic!("on purpose"));
        assert!(catch_unwind(AssertUnwindSafe(|| call.wait())).is_err());
        assert_works(&client);
    });
}

#[test]
fn each_subscriber_hears_what_it_asked_for_until_close() {
    each_setup(|setup| {
        let client = setup.client();
        let mut tools = client.subscribe(Interest::new().tools()).unwrap();
        let mut file = client.subscribe(Interest::new().resource("file:///a")).unwrap();
        update(&client, "file:///a", 1);
        text(&client, "set_schema", json!({}));
        assert_eq!(tools.next_timeout(PATIENCE), Some(Change::Tools));
        assert_eq!(file.next_timeout(PATIENCE), Some(Change::Resource("file:///a".into())));
        client.close();
        assert!(tools.all(|change| change == Change::Tools));
        assert!(file.all(|change| matches!(change, Change::Resource(_))));
    });
}

#[test]
fn an_async_subscription_is_restored_after_a_crash_and_says_so() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server()).asynchronous();
        smol::block_on(async {
            let mut file = client.subscribe(Interest::new().resource("file:///a")).await.unwrap();
            client.call_tool("exit", ()).await.unwrap_err();
            client.ping().await.unwrap();
            while file.next().await.unwrap() != Change::Missed {}
            assert_eq!(received(&client, "resources/subscribe").len(), 1);
            update(&client.blocking(), "file:///a", 1);
            assert_eq!(file.next().await, Some(Change::Resource("file:///a".into())));
        });
    });
}

#[test]
fn dropping_a_subscription_unsubscribes() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        drop(client.subscribe(Interest::new().resource("file:///a")).unwrap());
        eventually("it unsubscribed", || received(&client, "resources/unsubscribe").len() == 1);
    });
}

#[test]
fn slow_readers_are_told_of_the_gap_and_stall_nothing() {
    each_adapter(|adapter| {
        let client = adapter.builder(stdio_server()).max_backlog(8).build().unwrap();
        let mut file = client.subscribe(Interest::new().resource("file:///a")).unwrap();
        let mut watch = client.watch();
        update(&client, "file:///a", 5000);
        assert_works(&client);

        let changes: Vec<_> = iter::from_fn(|| file.next_timeout(Duration::ZERO)).collect();
        assert_eq!(changes[0], Change::Missed);
        assert_eq!(changes[1..], vec![Change::Resource("file:///a".into()); 8]);
        let events = drain(&mut watch);
        assert_eq!((&events[0], events.len()), (&Event::Lagged(4992), 9));

        let unread = start(&client, "notify", progress(100));
        assert_works(&client);
        let (report, reports) = mpsc::channel();
        unread.on_progress(move |p| report.send(p.progress as usize).unwrap()).wait().unwrap();
        assert_eq!(Vec::from_iter(reports), Vec::from_iter(93..=100));
        assert_eq!(drain(&mut watch), [Event::Lagged(92)]);
    });
}
