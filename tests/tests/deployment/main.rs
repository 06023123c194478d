//! What real deployments need, on all three adapters: TLS, proxies, keep-alive, processes, streams.

mod framing;
#[cfg(target_os = "linux")]
mod hand_over;
mod https;
mod keep_alive;
mod mock;
#[cfg(unix)]
mod process;
mod proxy;
mod settings;
mod streams;

use mcp_sansio_client::{Blocking, Client, Delivery, Error};
use serde_json::json;

fn echo(client: &Client<Blocking>, message: &str) -> Result<String, Error> {
    Ok(client.call_tool("echo", json!({"message": message}))?.text().to_string())
}

#[track_caller]
fn assert_echoes(client: &Client<Blocking>) {
    assert_eq!(echo(client, "hello").unwrap(), "hello");
}

/// Makes a call that must fail as described, and returns its error.
#[track_caller]
fn assert_fails(client: &Client<Blocking>, delivery: Delivery, cause: &str) -> Error {
    let error = echo(client, "hello").unwrap_err();
    assert!(error.to_string().contains(cause), "expected {cause:?} in: {error}");
    assert_eq!(error.delivery(), delivery, "{error}");
    error
}

/// Runs the calling test again as a process of its own, to give it an environment or signal
/// settings that the other tests don't share. There, [`is_rerun`] is true.
#[cfg(unix)]
fn rerun(variables: &[(&str, &str)]) {
    let test = std::thread::current();
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", test.name().unwrap()])
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
        .env("RERUN", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{}: {report}", output.status);
}

#[cfg(unix)]
fn is_rerun() -> bool {
    std::env::var_os("RERUN").is_some()
}
