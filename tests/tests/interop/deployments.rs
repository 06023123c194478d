//! Other ways in which real servers are set up, and in which users point a client at them.

use mcp_sansio_client::{
    Blocking, Change, Client, Delivery, ErrorKind, Interest, Server, Version, json,
};
use mcp_sansio_tests::Adapter;

use crate::features::{self, GREETING};
use crate::host::{self, PATIENCE, assert_mentions, call};
use crate::servers::Running;

fn pinned(adapter: Adapter, server: Server, version: Version) -> Client<Blocking> {
    let builder = host::builder(adapter, server).validate_outputs();
    builder.configure(|config| config.versions(version..=version)).build().unwrap()
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn each_older_revision_works_when_pinned() {
    let running = Running::sdk("mcp1", "http", 0);
    let older = [Version::V2024_11_05, Version::V2025_03_26, Version::V2025_06_18];
    for (version, adapter) in older.into_iter().zip(Adapter::ALL) {
        let client = pinned(adapter, running.server(), version);
        assert_eq!(client.connect().unwrap().protocol_version, version.as_str());
        for feature in [features::tools, features::resources, features::progress, features::roots] {
            feature(&client);
        }
        client.close();
    }
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn pinning_an_era_that_the_server_lacks_names_the_revision() {
    for (sdk, mode, version) in [
        ("mcp1", "stdio", Version::V2026_07_28),
        ("mcp1", "http", Version::V2026_07_28),
        ("typescript", "modern", Version::V2025_11_25),
    ] {
        let running = Running::sdk(sdk, mode, 0);
        let client = pinned(Adapter::Tokio, running.server(), version);
        let error = client.call_tool("echo", json!({"message": "hello"})).unwrap_err();
        assert_eq!(
            (error.kind(), error.delivery()),
            (ErrorKind::Unsupported, Delivery::NotRun),
            "{error}"
        );
        assert_mentions(&error.to_string(), "2026-07-28");
        client.close();
    }
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn a_trailing_slash_is_redirected_and_a_wrong_path_is_named() {
    let running = Running::sdk("mcp2", "http", 0);
    for version in [Version::V2025_11_25, Version::V2026_07_28] {
        let client = pinned(Adapter::Smol, Server::url(format!("{}/", running.url())), version);
        for feature in [features::tools, features::subscriptions, features::elicitation] {
            feature(&client);
        }
        client.close();
    }

    let client = Adapter::Smol.client(Server::url(format!("{}/nowhere", running.url())));
    let error = client.list_tools().unwrap_err();
    assert_eq!((error.status(), error.delivery()), (Some(404), Delivery::NotRun), "{error}");
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn a_stream_that_the_server_closes_is_resumed() {
    let running = Running::sdk("mcp1", "resumable", 0);
    let client = Adapter::Blocking.client(running.server());
    let (call, reports) = host::call_with_progress(&client, "hang_up", json!({}));
    assert_eq!(call.wait().unwrap().text(), "resumed");
    assert_eq!(reports.iter().map(|it| it.progress).collect::<Vec<_>>(), [1.0, 2.0]);
    client.close();
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn a_subscriber_is_told_when_the_server_has_no_stream_to_listen_on() {
    let running = Running::sdk("typescript", "http", 0);
    let client = pinned(Adapter::Smol, running.server(), Version::V2025_11_25);
    let mut changes = client.subscribe(Interest::new().resource(GREETING)).unwrap();
    let change = changes.next_timeout(PATIENCE);
    assert!(
        matches!(&change, Some(Change::Interrupted(why)) if why.status() == Some(405)),
        "{change:?}"
    );
    assert_eq!(call(&client, "echo", json!({"message": "next"})), "next");
    client.close();
}
