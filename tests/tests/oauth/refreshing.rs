//! Many calls, one token.

use std::thread;
use std::time::Duration;

use mcp_sansio_client::auth::{MemoryStore, TokenStore};
use mcp_sansio_client::{Blocking, Client, ErrorKind};
use mcp_sansio_tests::{Adapter, Transport, each_adapter, eventually};

use crate::mock::Mock;
use crate::support::*;

fn assert_fifty_work(client: &Client<Blocking>) {
    let calls: Vec<_> = (0..50).map(|number| start(client, &number.to_string())).collect();
    for (number, call) in calls.into_iter().enumerate() {
        assert_eq!(call.wait().unwrap().text(), number.to_string());
    }
}

#[test]
fn fifty_calls_share_one_login_and_then_one_refresh() {
    each_adapter(|adapter| {
        for transport in [Transport::Http, Transport::Sse] {
            let mock = Mock::start();
            let client = client(adapter, mock.server_on(transport), willing());
            assert_fifty_work(&client);
            assert_eq!(mock.grants(), (1, 0));

            mock.state().access_tokens.clear();
            assert_fifty_work(&client);
            assert_eq!(mock.grants(), (1, 1));
        }
    });
}

#[test]
fn a_revoked_login_is_reported_and_replaced() {
    let mock = Mock::start();
    let client = client(Adapter::Tokio, mock.server(), willing());
    assert_works(&client);
    let watch = client.watch();
    mock.state().revoke();
    assert_works(&client);
    assert_eq!(mock.grants(), (2, 0));

    drop(client);
    let heard = format!("{:?}", watch.collect::<Vec<_>>());
    assert!(heard.contains("invalid_grant") && !heard.contains("SECRET"), "{heard}");
}

#[test]
fn a_dead_session_that_looks_like_a_bad_token_costs_one_call_and_one_login() {
    let mock = Mock::start();
    let client = client(Adapter::Tokio, mock.server(), willing());
    assert_works(&client);
    mock.state().session += 1;
    assert_fails(start(&client, "").wait(), ErrorKind::Unauthorized, "just issued");
    assert_works(&client);
    assert_eq!(mock.grants(), (2, 1));
}

#[test]
fn clients_that_share_a_store_share_a_refresh() {
    let (mock, oauth) = (Mock::start(), willing());
    let clients = Adapter::ALL.map(|adapter| client(adapter, mock.server(), oauth.clone()));
    clients.iter().for_each(assert_works);
    for round in 1..=5 {
        mock.state().access_tokens.clear();
        for call in clients.each_ref().map(|client| start(client, "ok")) {
            call.wait().unwrap();
        }
        assert_eq!(mock.grants(), (1, round));
    }
}

#[test]
fn a_refresh_is_saved_even_if_its_caller_has_gone_and_a_close_must_wait() {
    let runs = Adapter::ALL.map(|adapter| {
        let (mock, store) = (Mock::start(), MemoryStore::default());
        let client = client(adapter, mock.server(), willing().store(store.clone()));
        assert_works(&client);
        mock.state().access_tokens.clear();
        mock.state().held = Some("/token");
        let call = start(&client, "ok");
        eventually("the provider has rotated the token", || mock.grants() == (1, 1));
        drop(call);
        (mock, store, thread::spawn(move || client.close()))
    });
    // Longer than any other part of a close may take.
    thread::sleep(Duration::from_secs(5));
    for (mock, store, closing) in runs {
        assert!(!closing.is_finished());
        mock.state().held = None;
        closing.join().unwrap();
        assert!(store.load(&mock.url()).unwrap().unwrap().encode().contains("SECRET-refresh-2"));
    }
}

#[test]
fn a_provider_that_hangs_holds_up_a_close_and_the_lock_only_until_the_step_timeout() {
    let (mock, store) = (Mock::start(), MemoryStore::default());
    let oauth = willing().configure(|config| config.step_timeout(Duration::from_secs(3)));
    let client = client(Adapter::Smol, mock.server(), oauth.store(store.clone()));
    assert_works(&client);
    mock.state().access_tokens.clear();
    mock.state().held = Some("/token");
    let _call = start(&client, "ok");
    eventually("the refresh has been sent", || mock.grants() == (1, 1));

    client.close();
    eventually("the lock is free", || store.try_lock(&mock.url()).unwrap().is_some());
    assert!(store.load(&mock.url()).unwrap().unwrap().encode().contains("SECRET-refresh-1"));
    mock.state().held = None;
}
