//! Every SDK, on each transport and in each era that it has, with the adapters in rotation.

use mcp_sansio_client::{Blocking, Client, Version, json};
use mcp_sansio_tests::Adapter::{self, Blocking as Threads, Smol, Tokio};
use mcp_sansio_tests::Transport::{self, Http, Sse, Stdio};

use crate::features::*;
use crate::host;
use crate::servers::Running;

type Features = &'static [fn(&Client<Blocking>)];

/// What a server can do without remembering anything from one request to the next.
const BASICS: Features =
    &[mirrored_header, tools, calls_at_once, resources, prompts, completion, progress];
const STATEFUL: Features = &[cancellation, subscriptions, logging, elicitation, sampling, roots];
const TASKS: Features = &[tasks];

const LEGACY: Version = Version::V2025_11_25;
const MODERN: Version = Version::V2026_07_28;

#[derive(Clone, Copy)]
enum Revision {
    /// The client is left to find this one.
    Finds(Version),
    /// The client is allowed no other.
    Pins(Version),
}
use Revision::{Finds, Pins};

fn connect(sdk: &str, running: &Running, revision: Revision, adapter: Adapter) -> Client<Blocking> {
    let builder = host::builder(adapter, running.server());
    let (builder, version) = match revision {
        Finds(version) => (builder, version),
        Pins(version) => (builder.configure(|config| config.versions(version..=version)), version),
    };
    let client = builder.build().unwrap();
    let server = client.connect().unwrap();
    assert_eq!(server.protocol_version, version.as_str());
    assert_eq!(server.server_info.unwrap().name, sdk);
    assert_eq!(server.instructions.as_deref(), Some("For tests."));
    client
}

fn cell(sdk: &str, transport: Transport, revision: Revision, adapter: Adapter, sets: &[Features]) {
    let running = Running::sdk(sdk, transport, 0);
    let client = connect(sdk, &running, revision, adapter);
    for feature in sets.concat() {
        feature(&client);
    }
    client.ping().unwrap();
    client.close();
}

macro_rules! matrix {
    ($($name:ident: $sdk:literal, $transport:expr, $revision:expr, $adapter:expr, $sets:expr;)*) => {$(
        #[test]
        #[ignore = "needs the servers of .ci/install"]
        fn $name() {
            cell($sdk, $transport, $revision, $adapter, &$sets);
        }
    )*};
}

// mcp 2 and fastmcp have no tasks of their own. The TypeScript SDK has them only in 2026-07-28, and
// serves the legacy era over HTTP with no session. HTTP+SSE is of the legacy era alone.
matrix! {
    mcp1_stdio:              "mcp1",       Stdio, Finds(LEGACY), Tokio,   [BASICS, STATEFUL, TASKS];
    mcp1_http:               "mcp1",       Http,  Finds(LEGACY), Smol,    [BASICS, STATEFUL, TASKS];
    mcp1_sse:                "mcp1",       Sse,   Finds(LEGACY), Threads, [BASICS, STATEFUL, TASKS];
    mcp2_stdio:              "mcp2",       Stdio, Finds(MODERN), Smol,    [BASICS, STATEFUL];
    mcp2_stdio_legacy:       "mcp2",       Stdio, Pins(LEGACY),  Threads, [BASICS, STATEFUL];
    mcp2_http:               "mcp2",       Http,  Finds(MODERN), Tokio,   [BASICS, STATEFUL];
    mcp2_http_legacy:        "mcp2",       Http,  Pins(LEGACY),  Threads, [BASICS, STATEFUL];
    mcp2_sse:                "mcp2",       Sse,   Finds(LEGACY), Tokio,   [BASICS, STATEFUL];
    fastmcp_stdio:           "fastmcp",    Stdio, Finds(MODERN), Threads, [BASICS, STATEFUL];
    fastmcp_stdio_legacy:    "fastmcp",    Stdio, Pins(LEGACY),  Smol,    [BASICS, STATEFUL];
    fastmcp_http:            "fastmcp",    Http,  Finds(MODERN), Smol,    [BASICS, STATEFUL];
    fastmcp_http_legacy:     "fastmcp",    Http,  Pins(LEGACY),  Tokio,   [BASICS, STATEFUL];
    fastmcp_sse:             "fastmcp",    Sse,   Finds(LEGACY), Smol,    [BASICS, STATEFUL];
    typescript_stdio:        "typescript", Stdio, Finds(MODERN), Tokio,   [BASICS, STATEFUL, TASKS];
    typescript_stdio_legacy: "typescript", Stdio, Pins(LEGACY),  Smol,    [BASICS, STATEFUL];
    typescript_http:         "typescript", Http,  Finds(MODERN), Threads, [BASICS, STATEFUL, TASKS];
    typescript_http_legacy:  "typescript", Http,  Pins(LEGACY),  Tokio,   [BASICS];
}

#[test]
#[ignore = "needs the servers of .ci/install"]
fn the_three_older_revisions_can_be_pinned() {
    let running = Running::sdk("mcp1", Http, 0);
    let older = [Version::V2024_11_05, Version::V2025_03_26, Version::V2025_06_18];
    for (version, adapter) in older.into_iter().zip(Adapter::ALL) {
        let client = connect("mcp1", &running, Pins(version), adapter);
        assert_eq!(host::call(&client, "echo", json!({"message": "hello"})), "hello");
        for feature in [resources, prompts, progress, sampling, roots] {
            feature(&client);
        }
        client.close();
    }
}
