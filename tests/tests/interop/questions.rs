//! Questions that don't simply get an answer, in both eras and in both task forms.

use std::sync::mpsc;

use mcp_sansio_client::model::ElicitResult;
use mcp_sansio_client::{Blocking, Builder, Request, Version, json};
use mcp_sansio_tests::Adapter;

use crate::host::{PATIENCE, assert_mentions, call};
use crate::servers::Running;

#[test]
#[ignore = "needs the servers of .ci/install"]
fn mcp1() {
    check("mcp1", Version::V2025_11_25, Adapter::Tokio, &["ask_name", "report"]);
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn mcp2() {
    check("mcp2", Version::V2026_07_28, Adapter::Blocking, &["ask_name"]);
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn typescript() {
    check("typescript", Version::V2026_07_28, Adapter::Smol, &["ask_name", "report"]);
}

fn check(sdk: &str, version: Version, adapter: Adapter, tools: &[&str]) {
    let running = Running::sdk(sdk, "http", 0);
    let builder =
        || adapter.builder(running.server()).configure(|it| it.versions(version..=version));
    for tool in tools {
        eprintln!("tool: {tool}");
        a_handler_makes_a_call_of_its_own(builder(), tool);
        cancelling_the_call_withdraws_its_question(builder(), tool);
        the_call_fails_and_the_next_works(builder(), tool, "elicitation");
        let failing = builder().on_elicitation(|_, _| Err("no screen".into()));
        the_call_fails_and_the_next_works(failing, tool, "no screen");
    }
}

fn a_handler_makes_a_call_of_its_own(builder: Builder<Blocking>, tool: &str) {
    let builder = builder.on_elicitation(|_, asking| {
        let name = asking.client().call_tool("echo", json!({"message": "Grace"}))?;
        Ok(ElicitResult::accept(json!({"name": name.text()})))
    });
    let client = builder.build().unwrap();
    assert_mentions(&call(&client, tool, json!({"topic": "bees"})), "Grace");
    client.close();
}

fn cancelling_the_call_withdraws_its_question(builder: Builder<Blocking>, tool: &str) {
    let (asked, question) = mpsc::channel();
    let (withdrawn, withdrawal) = mpsc::channel();
    let builder = builder.on_elicitation(move |_, asking| {
        asked.send(asking.call())?;
        withdrawn.send(asking.wait_withdrawn(PATIENCE))?;
        Ok(ElicitResult::cancel())
    });
    let client = builder.build().unwrap();
    let waiting = client.start(Request::call_tool(tool, json!({"topic": "bees"})));
    assert_eq!(question.recv_timeout(PATIENCE), Ok(Some(waiting.id())));
    drop(waiting);
    assert_eq!(withdrawal.recv(), Ok(true));
    assert_eq!(call(&client, "echo", json!({"message": "next"})), "next");
    client.close();
}

/// With no handler, or one that fails. A server may turn that into an error of the tool.
fn the_call_fails_and_the_next_works(builder: Builder<Blocking>, tool: &str, cause: &str) {
    let client = builder.build().unwrap();
    let message = match client.call_tool(tool, json!({"topic": "bees"})) {
        Ok(result) if result.is_error => result.text().into_owned(),
        Ok(result) => panic!("the call should have failed: {result:?}"),
        Err(error) => error.to_string(),
    };
    assert_mentions(&message, cause);
    assert_eq!(call(&client, "echo", json!({"message": "next"})), "next");
    client.close();
}
