//! What the tests of a host's faults share.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod cases;
mod cues;
mod host;

use std::time::Duration;

use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Error, Request, Server, json};
use mcp_sansio_tests::{Transport, test_server};

pub(crate) use cases::{each, pairs, same_case, with_enough_time};
pub(crate) use cues::Cues;
pub(crate) use host::{ALL, DEFAULT, FEW, Host, Kind, Waiting};

pub(crate) type Outcome = Result<CallToolResult, Error>;

pub(crate) const TRANSPORTS: [Transport; 2] = [Transport::Stdio, Transport::Http];

/// A deadline that is meant to pass.
pub(crate) const SHORT: Duration = Duration::from_millis(100);

/// How late something that is due may come on a loaded machine.
pub(crate) const SLACK: Duration = Duration::from_secs(10);

pub(crate) fn echo(message: &str) -> Request<CallToolResult> {
    Request::call_tool("echo", json!({"message": message}))
}

pub(crate) fn hang() -> Request<CallToolResult> {
    Request::call_tool("hang", ())
}

/// A shell that runs `script`, in which `serve` is the test server on stdio.
pub(crate) fn shell(script: &str) -> Server {
    let script = format!("serve() {{ \"$0\" stdio modern; }}\n{script}");
    Server::command("/bin/sh").args(["-c", &script]).arg(test_server())
}

/// How many threads this process has, on Linux.
pub(crate) fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

/// Says how many calls failed, and why the first did.
#[track_caller]
pub(crate) fn assert_all_succeed(outcomes: &[Outcome]) {
    let errors: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    assert!(errors.is_empty(), "{} of {} failed: {}", errors.len(), outcomes.len(), errors[0]);
}
