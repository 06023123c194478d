//! Every SDK, on each transport and in each era that it has, with the adapters in rotation.

use std::fs;

use mcp_sansio::Replay;
use mcp_sansio_client::{Blocking, Client, Event, Version, Watch};
use mcp_sansio_tests::Adapter::{self, Blocking as Threads, Smol, Tokio};

use crate::features::*;
use crate::host;
use crate::servers::Running;

type Features = &'static [fn(&Client<Blocking>)];

/// What every server can do, even with no session and no stream.
const BASICS: Features =
    &[mirrored_header, tools, unknown_tool, meta, calls_at_once, resources, prompts, completion];
/// What needs a stream for the call's reply.
const STREAMED: Features = &[progress, cancellation];
/// What needs a session too, in the legacy era.
const STATEFUL: Features = &[subscriptions, logging, elicitation, sampling, roots];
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

fn cell(sdk: &str, mode: &str, revision: Revision, adapter: Adapter, more: &[Features]) {
    let running = Running::sdk(sdk, mode, 0);
    let builder = host::builder(adapter, running.server());
    let (builder, version) = match revision {
        Finds(version) => (builder, version),
        Pins(version) => (builder.configure(|config| config.versions(version..=version)), version),
    };
    let recording = tempfile::NamedTempFile::new().unwrap();
    let client = builder.record(recording.reopen().unwrap()).build().unwrap();
    let (watch, whole_session) = (client.watch(), client.watch());

    let server = client.connect().unwrap();
    assert_eq!(server.protocol_version, version.as_str());
    assert_eq!(server.server_info.unwrap().name, sdk);
    assert_eq!(server.instructions.as_deref(), Some("For tests."));
    BASICS.iter().for_each(|feature| feature(&client));
    // These servers keep to the protocol. Later on, a reply to a cancelled call may be reported.
    assert_eq!(host::diagnostics(watch), []);
    more.concat().iter().for_each(|feature| feature(&client));
    client.ping().unwrap();
    client.close();
    drop(client);
    assert_replays(&fs::read(recording).unwrap(), whole_session);
}

/// A new session that is fed the recording sees what the live one saw.
fn assert_replays(recording: &[u8], live: Watch<Blocking>) {
    let is_for_every_watch = |event: &Event| match event {
        Event::Notification(note) => note.call().is_none(),
        other => matches!(other, Event::State(_)),
    };
    let steps = Replay::new(recording).unwrap().map(Result::unwrap);
    let replayed = steps
        .inspect(|step| assert!(!step.is_difference(), "{step}"))
        .filter_map(|step| step.event().cloned());
    assert_eq!(
        replayed.filter(is_for_every_watch).collect::<Vec<_>>(),
        live.filter(is_for_every_watch).collect::<Vec<_>>()
    );
}

macro_rules! matrix {
    ($($sdk:ident { $($name:ident: $mode:literal, $revision:expr, $adapter:expr, $more:expr;)* })*) => {$(
        mod $sdk {$(
            #[test]
            #[ignore = "needs the servers of .ci/install"]
            fn $name() {
                use super::*;
                cell(stringify!($sdk), $mode, $revision, $adapter, &$more);
            }
        )*}
    )*};
}

// mcp 2 and fastmcp have no tasks of their own. The TypeScript SDK has them only in 2026-07-28, and
// serves the legacy era over HTTP with no session. HTTP+SSE is of the legacy era alone.
matrix! {
    mcp1 {
        stdio:        "stdio",     Finds(LEGACY), Tokio,   [STREAMED, STATEFUL, TASKS];
        http:         "http",      Finds(LEGACY), Smol,    [STREAMED, STATEFUL, TASKS];
        sse:          "sse",       Finds(LEGACY), Threads, [STREAMED, STATEFUL, TASKS];
        stateless:    "stateless", Finds(LEGACY), Tokio,   [];
        resumable:    "resumable", Finds(LEGACY), Threads, [STREAMED, STATEFUL, TASKS];
    }
    mcp2 {
        stdio:        "stdio",     Finds(MODERN), Smol,    [STREAMED, STATEFUL];
        stdio_legacy: "stdio",     Pins(LEGACY),  Threads, [STREAMED, STATEFUL];
        http:         "http",      Finds(MODERN), Tokio,   [STREAMED, STATEFUL];
        http_legacy:  "http",      Pins(LEGACY),  Threads, [STREAMED, STATEFUL];
        sse:          "sse",       Finds(LEGACY), Tokio,   [STREAMED, STATEFUL];
        stateless:    "stateless", Finds(MODERN), Smol,    [];
    }
    fastmcp {
        stdio:        "stdio",     Finds(MODERN), Threads, [STREAMED, STATEFUL];
        stdio_legacy: "stdio",     Pins(LEGACY),  Smol,    [STREAMED, STATEFUL];
        http:         "http",      Finds(MODERN), Smol,    [STREAMED, STATEFUL];
        http_legacy:  "http",      Pins(LEGACY),  Tokio,   [STREAMED, STATEFUL];
        sse:          "sse",       Finds(LEGACY), Smol,    [STREAMED, STATEFUL];
    }
    typescript {
        stdio:        "stdio",     Finds(MODERN), Tokio,   [STREAMED, STATEFUL, TASKS];
        stdio_legacy: "stdio",     Pins(LEGACY),  Smol,    [STREAMED, STATEFUL];
        http:         "http",      Finds(MODERN), Threads, [STREAMED, STATEFUL, TASKS];
        http_legacy:  "http",      Pins(LEGACY),  Tokio,   [STREAMED];
    }
}
