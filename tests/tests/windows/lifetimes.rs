//! How a server ends.

use std::process::Child;
use std::time::Duration;

use mcp_sansio_client::Config;
use mcp_sansio_client::Delivery::{MayHaveRun, NotRun};
use mcp_sansio_tests::Adapter;
use serde_json::json;

use crate::roles::Stage;

crate::tests![
    a_server_that_exits_at_once_is_quoted_with_its_status,
    an_exit_is_seen_while_a_grandchild_holds_every_pipe,
    closing_kills_a_server_that_ignores_eof_and_its_grandchild,
    a_killed_host_leaves_no_server,
    a_host_that_exits_without_closing_leaves_no_server,
    a_server_sees_eof_while_another_runs,
];

const SOON: Duration = Duration::from_secs(5);

fn a_server_that_exits_at_once_is_quoted_with_its_status(adapter: Adapter) {
    let stage = Stage::new();
    let error = adapter.client(stage.server("failing")).ping().unwrap_err();
    let text = error.to_string();
    assert!(text.contains("no API key") && text.contains("exit code: 7"), "{text}");
    assert_eq!(error.delivery(), NotRun);
}

fn an_exit_is_seen_while_a_grandchild_holds_every_pipe(adapter: Adapter) {
    let mut stage = Stage::new();
    let client = adapter.client(stage.server("stubborn"));
    client.ping().unwrap();
    let mut grandchild = stage.actor("grandchild");
    let error = client.call_tool("exit", json!({})).unwrap_err();
    assert!(error.to_string().contains("exit code: 3"), "{error}");
    assert_eq!(error.delivery(), MayHaveRun);
    assert!(grandchild.ends_within(SOON));
}

fn closing_kills_a_server_that_ignores_eof_and_its_grandchild(adapter: Adapter) {
    let mut stage = Stage::new();
    let hasty = |config: Config| config.shutdown_grace(Duration::from_millis(200));
    let client = adapter.builder(stage.server("stubborn")).configure(hasty).build().unwrap();
    client.ping().unwrap();
    let [mut server, mut grandchild] = ["stubborn", "grandchild"].map(|role| stage.actor(role));
    client.close();
    assert!(server.ends_within(SOON) && grandchild.ends_within(SOON));
}

fn a_killed_host_leaves_no_server(adapter: Adapter) {
    leaves_no_server(adapter, |host| host.kill().unwrap());
}

fn a_host_that_exits_without_closing_leaves_no_server(adapter: Adapter) {
    leaves_no_server(adapter, |host| drop(host.stdin.take()));
}

fn leaves_no_server(adapter: Adapter, end: fn(&mut Child)) {
    let mut stage = Stage::new();
    let mut host = stage.host(adapter, "stubborn", &[]);
    let [mut server, mut grandchild, mut bystander] =
        ["stubborn", "grandchild", "bystander"].map(|role| stage.actor(role));
    end(&mut host);
    assert!(server.ends_within(SOON), "the server outlives its host");
    assert!(grandchild.ends_within(SOON), "the grandchild outlives the host");
    assert!(!bystander.ends_within(Duration::from_millis(50)), "the host's own child was killed");
    host.wait().unwrap();
}

/// It would not, if the other had inherited its input. Only the grace would end it then.
fn a_server_sees_eof_while_another_runs(adapter: Adapter) {
    let mut stage = Stage::new();
    let patient = |config: Config| config.shutdown_grace(Duration::from_secs(60));
    let first = adapter.builder(stage.server("server")).configure(patient).build().unwrap();
    first.ping().unwrap();
    let mut server = stage.actor("server");
    let second = adapter.client(stage.server("server"));
    second.ping().unwrap();
    std::thread::spawn(move || first.close());
    assert!(server.ends_within(SOON));
}
