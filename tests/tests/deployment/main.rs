//! What real deployments need, on all three adapters: TLS, proxies, keep-alive, processes, streams
//! and whole messages.

mod computed_headers;
mod framing;
#[cfg(target_os = "linux")]
mod hand_over;
mod http_client;
mod https;
mod keep_alive;
#[cfg(unix)]
mod launch_hook;
mod messages;
mod mock;
#[cfg(unix)]
mod process;
mod proxy;
mod reqwest_client;
mod settings;
mod streams;

use mcp_sansio_client::{Blocking, Client, Delivery, Error};
use mcp_sansio_tests::{is_rerun, rerun};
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
