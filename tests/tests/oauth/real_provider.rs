//! An authorization server that others wrote: fastmcp's, on the Python SDK's handlers.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_sansio_client::auth::{MemoryStore, TokenStore};
use mcp_sansio_client::{OAuth, Server};
use mcp_sansio_tests::{browser, each_adapter};

use crate::support::*;

#[test]
#[ignore = "needs the servers of .ci/install"]
fn a_login_a_call_and_two_refreshes_work_with_fastmcp() {
    let launcher = concat!(env!("CARGO_MANIFEST_DIR"), "/servers/run");
    let mut server = Process::spawn(Command::new(launcher).arg("fastmcp-oauth"));
    let url = server.hear();
    each_adapter(|adapter| {
        let (store, logins) = (MemoryStore::default(), Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&logins);
        let oauth = OAuth::new().store(store.clone()).on_login(move |login| {
            counted.fetch_add(1, Ordering::SeqCst);
            Ok(browser::visit(login.url()).map(drop)?)
        });
        let client = client(adapter, Server::url(&url), oauth);
        assert_works(&client);
        for _ in 0..2 {
            let before = store.load(&url).unwrap();
            client.call_tool("expire", ()).unwrap();
            assert_works(&client);
            assert_ne!(store.load(&url).unwrap(), before);
        }
        assert_eq!(logins.load(Ordering::SeqCst), 1);
        client.close();
    });
}
