//! A small MCP server whose tools do as a test tells them. `test-server` is its binary.
//!
//! It is a [`Service`], with a tap in front for what no well-behaved server does.
//!
//! | Tool | Arguments | What it does |
//! |---|---|---|
//! | `echo` | `message` | Returns it. |
//! | `slow` | `message` | Returns it after a tenth of a second. |
//! | `pid` | | Returns the process id. |
//! | `hang` | | Never answers. |
//! | `notify` | `method`, `params`, `times`, `hang` | Notifies as part of the call, and may then never answer. Progress counts from 1. |
//! | `update` | `uri`, `times` | Says that the resource has changed. |
//! | `ask` | `method`, `params` | Asks a question, even one that the client has not offered to take, and returns the answer as JSON in text. |
//!
//! The rest are for faults. Two keep in step with the test by files in the directory `cues`.
//!
//! | Tool | Arguments | What it does |
//! |---|---|---|
//! | `journal` | | Returns every message received so far, as a JSON array in text. A `DELETE` is there as a method. |
//! | `exit` | | Exits the process with status 3. |
//! | `pause` | `until` | On stdio, answers and then reads nothing until that file exists. |
//! | `reply` | `result`, `stop_listing` | Returns that as its whole result, and may leave `tools/list` unanswered from then on. |
//! | `set_schema` | `schema` | Makes that the output schema of `reply`, and says the tools changed. |
//! | `gather` | `message`, `count`, `cues` | With `count` such calls in hand, makes `gathered`, waits for `go`, answers them all, and makes `answered`. |
//! | `nudge` | `cues` | Answers. After `go`, says that the tools changed, and pings. Makes `answered` if the client answers. |

mod faults;
mod http;
mod lines;
mod tap;
mod tools;

use std::io::{self, BufRead, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use mcp_sansio_server::model::Implementation;
use mcp_sansio_server::{EndpointConfig, Service, Version, json};

use tap::Tap;

/// Which family of revisions the server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// 2025-11-25.
    Legacy,
    /// 2026-07-28.
    Modern,
}

impl Era {
    /// As it is written on the server's command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Legacy => "legacy",
            Self::Modern => "modern",
        }
    }
}

/// Serves one client until `input` ends. Each write to `output` is one message and its line break.
///
/// # Errors
/// If reading fails.
pub fn serve_lines(
    era: Era,
    input: impl BufRead + Send + 'static,
    mut output: impl Write,
) -> io::Result<()> {
    let (service, tap) = start(era)?;
    // A test's client may go at any time.
    let send = move |line: &[u8]| _ = output.write_all(line).and_then(|()| output.flush());
    lines::serve(&service, tap, input.lines(), send)
}

/// Serves Streamable HTTP at `/mcp` and HTTP+SSE at `/sse`, for ever. All clients share one state.
/// `/status/N` answers anything with that status and the body `the gateway says no`.
///
/// # Errors
/// If the listener can't be watched.
pub fn serve_http(era: Era, listener: TcpListener) -> io::Result<()> {
    let (service, tap) = start(era)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(http::serve(service, tap, listener))
}

fn start(era: Era) -> io::Result<(Service, Arc<Tap>)> {
    let version = if era == Era::Legacy { Version::V2025_11_25 } else { Version::V2026_07_28 };
    let capabilities = serde_json::from_value(json!({
        "tools": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "logging": {},
        "experimental": {"example/policy": {}},
    }))?;
    let config = EndpointConfig::new(Implementation::new("test-server", "1.0.0"))
        .versions(version..=version)
        .capabilities(capabilities)
        // A call of `hang` would use up all of it.
        .shutdown_grace(Duration::from_millis(50));
    let (service, tap) = (Service::with(config), Arc::default());
    tools::add(&service, &tap)
        .and_then(|()| faults::add(&service, &tap))
        .map_err(io::Error::other)?;
    Ok((service, tap))
}
