//! Many calls through the whole client, with faults mixed in, must leave the heap as they found it.

use std::env;
use std::ops::Range;
use std::time::Duration;

use mcp_sansio::{Request, Version};
use mcp_sansio_tokio::{Client, json};
use tokio::task::JoinSet;

use crate::faulty_server::{self, MAX_MESSAGE_BYTES};

const CALLERS: usize = 16;
/// A session's calls are made in this many stages, after each of which the heap is read.
const STAGES: usize = 10;
/// Tables and the connection pool may reach their full size only after the first stage.
const SLACK_BYTES: i64 = 32 << 10;

/// Oddities that cost no call.
const HARMLESS: [&str; 4] = ["twice", "noise", "stray", "progress"];
const FATAL: [&str; 6] = ["error", "cut", "oversize", "status-500", "silence", "dropped"];
/// Faults that can take the connection or the session with them.
const SWEEPING: [&str; 2] = ["hang-up", "status-404"];

/// `SOAK_CALLS=1000000` makes this the whole soak.
#[test]
fn calls_with_faults_among_them_end_with_flat_memory() {
    let calls = env::var("SOAK_CALLS").map_or(20_000, |calls| calls.parse().expect("a number"));
    for over_http in [false, true] {
        for version in [Version::V2025_11_25, Version::V2026_07_28] {
            let name = format!("{}, {version}", if over_http { "HTTP" } else { "streams" });
            let (levels, succeeded) = soak_session(over_http, version, calls / 4);
            println!("{name}: {succeeded} calls succeeded; bytes in use by stage: {levels:?}");
            assert!(succeeded > calls / 8, "{name}: faults spread to most calls");
            assert!(levels[STAGES - 1] - levels[0] < SLACK_BYTES, "{name}: the heap grows");
        }
    }
}

/// The bytes in use after each stage, and how many calls succeeded.
fn soak_session(over_http: bool, version: Version, calls: usize) -> ([i64; STAGES], usize) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let server = match over_http {
        true => runtime.block_on(faulty_server::on_http(version)),
        false => faulty_server::on_streams(version),
    };
    let (client, driver) = mcp_sansio_tokio::builder(server)
        .configure(|config| config.versions(version..=version))
        .configure(|config| config.max_message_bytes(MAX_MESSAGE_BYTES))
        .build_hosted()
        .unwrap();
    runtime.spawn(driver);
    let (mut level, mut succeeded) = (0, 0);
    let levels = std::array::from_fn(|stage| {
        let numbers = calls * stage / STAGES..calls * (stage + 1) / STAGES;
        let run = || succeeded += runtime.block_on(run_stage(&client, numbers));
        level += allocation_counter::measure(run).bytes_current;
        level
    });
    (levels, succeeded)
}

async fn run_stage(client: &Client, numbers: Range<usize>) -> usize {
    let callers = (0..CALLERS).map(|caller| {
        let (client, numbers) = (client.clone(), numbers.clone().skip(caller).step_by(CALLERS));
        async move {
            let mut succeeded = 0;
            for number in numbers {
                succeeded += usize::from(call(&client, number).await);
            }
            succeeded
        }
    });
    callers.collect::<JoinSet<_>>().join_all().await.into_iter().sum()
}

/// The moduli are primes, so that every caller meets every fault.
fn tool(number: usize) -> &'static str {
    match (number % 499, number % 7) {
        (250, _) => SWEEPING[number / 499 % SWEEPING.len()],
        (_, 1) => HARMLESS[number / 7 % HARMLESS.len()],
        (_, 4) => FATAL[number / 7 % FATAL.len()],
        _ => "echo",
    }
}

/// Whether the call succeeded. Any may fail, with a connection that another's fault took down.
async fn call(client: &Client, number: usize) -> bool {
    let tool = tool(number);
    let mut request = Request::call_tool(tool, json!({"number": number}));
    if tool == "silence" {
        request = request.total_timeout(Duration::from_millis(2));
    }
    let call = client.send(request);
    if tool == "dropped" {
        tokio::task::yield_now().await;
        return false;
    }
    let Ok(result) = call.await else { return false };
    assert!(tool == "echo" || HARMLESS.contains(&tool), "{tool} gave a result");
    assert_eq!(result.text(), number.to_string(), "a call got another's result");
    true
}
