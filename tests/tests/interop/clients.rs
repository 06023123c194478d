//! The clients of `tests/clients` against our server, on each transport, with the adapters in rotation.

use std::process::Command;

use mcp_sansio_tests::Adapter::{self, Blocking, Smol, Tokio};
use mcp_sansio_tests::eventually;

use crate::ours::{self, Ledger};
use crate::servers::private_port;

const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/run");

const LEGACY: &[&str] = &["ok 2025-11-25"];
pub(crate) const BOTH: &[&str] = &["ok 2025-11-25", "ok 2026-07-28"];

/// Runs a client's check of a URL or a command, which must pass in these eras.
pub(crate) fn check(client: &str, target: &[&str], eras: &[&str], ledger: &Ledger) {
    let output = ledger.lend(Command::new(LAUNCHER).arg(client).args(target)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().collect::<Vec<_>>(), eras);
}

/// In each era, a client lets one call finish and cancels another.
pub(crate) fn assert_recorded(ledger: &Ledger, eras: &[&str]) {
    let each_era = |last| ["started", last].repeat(eras.len());
    assert_eq!(ledger.read()["brief"], each_era("finished"));
    eventually("the cancelled calls stop", || ledger.read()["abandoned"] == each_era("stopped"));
}

fn on_stdio(client: &str, eras: &[&str], adapter: Adapter) {
    let ledger = Ledger::new();
    check(client, &[ours::PROGRAM, &ours::argument(adapter)], eras, &ledger);
    assert_recorded(&ledger, eras);
}

fn on_http(client: &str, eras: &[&str], adapter: Adapter) {
    let (ledger, port) = (Ledger::new(), private_port());
    let _server = ours::listen(adapter, port, &ledger);
    check(client, &[&format!("http://127.0.0.1:{port}/mcp")], eras, &ledger);
    assert_recorded(&ledger, eras);
}

macro_rules! matrix {
    ($($client:ident: $eras:expr, $stdio:expr, $http:expr;)*) => {$(
        mod $client {
            use super::*;

            #[test]
            #[ignore = "needs the clients of .ci/install"]
            fn stdio() {
                on_stdio(stringify!($client), $eras, $stdio);
            }

            #[test]
            #[ignore = "needs the clients of .ci/install, and .ci/interop"]
            fn http() {
                on_http(stringify!($client), $eras, $http);
            }
        }
    )*};
}

matrix! {
    mcp1:        LEGACY, Tokio,    Smol;
    mcp2:        BOTH,   Smol,     Blocking;
    typescript1: LEGACY, Blocking, Smol;
    typescript2: BOTH,   Blocking, Tokio;
}
