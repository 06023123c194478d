//! Authorization servers that others wrote: fastmcp's, on the Python SDK's handlers, and oidc-provider.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_sansio_client::auth::{LoginPrompt, MemoryStore, TokenStore};
use mcp_sansio_client::{ErrorKind, OAuth, Server};
use mcp_sansio_tests::{Adapter, browser, each_adapter};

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

#[test]
#[ignore = "needs the servers of .ci/install"]
fn a_login_a_refresh_and_a_log_out_work_with_oidc_provider() {
    let launcher = concat!(env!("CARGO_MANIFEST_DIR"), "/servers/run");
    let mut process = Process::spawn(Command::new(launcher).arg("oidc-provider"));
    let (url, store) = (process.hear(), MemoryStore::default());
    let (server, oauth) = (Server::url(&url), willing().store(store.clone()));
    // Each call is a run of its own, which knows only what is stored.
    let call = |tool: &str| {
        let client = client(Adapter::Blocking, server.clone(), oauth.clone());
        client.call_tool(tool, ()).unwrap().text().into_owned()
    };
    assert_eq!(call("counts"), "1 1 0", "registrations, logins and refreshes");
    assert_eq!(call("expire"), "done");
    assert_eq!(call("counts"), "1 1 1");

    // A copy of the tokens works until the log-out. Then neither of the two does.
    let copy = MemoryStore::default();
    copy.save(&url, &store.load(&url).unwrap().unwrap()).unwrap();
    let quiet = OAuth::new().store(copy).configure(|config| config.prompt(LoginPrompt::Never));
    let holder = client(Adapter::Tokio, server.clone(), quiet.clone());
    assert_works(&holder);
    assert_eq!(oauth.revoke(&server), Ok(true));
    assert_fails(start(&holder, "").wait(), ErrorKind::Unauthorized, "needs a login");
    assert_eq!(quiet.is_logged_in(&server), Ok(false), "the refresh got invalid_grant");

    assert_eq!(call("counts"), "1 2 1", "the registration serves again");
    assert_eq!(oauth.revoke(&server), Ok(true));
    assert_eq!(call("forget"), "done");
    let refusal = oauth.revoke(&server).unwrap_err().to_string();
    assert!(refusal.contains("not revoked") && refusal.contains("invalid_client"), "{refusal}");
    assert_eq!(call("counts"), "2 4 1", "a forgotten one is replaced");
}
