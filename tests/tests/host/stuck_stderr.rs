//! The handler of a server's stderr never returns.

use std::sync::mpsc;
use std::thread;

use mcp_sansio_client::Request;

use crate::support::{ALL, Host, each, shell, threads};

#[test]
fn relaunches_add_no_threads() {
    each(ALL, |&kind| {
        let (report, entered) = mpsc::channel();
        let server = shell("echo starting >&2; serve").on_stderr(move |_| {
            let _ = report.send(());
            loop {
                thread::park();
            }
        });
        let host = Host::new(kind);
        let client = host.client(server);
        host.assert_works(&client);
        host.until("the handler is stuck", || entered.try_recv().is_ok());

        let before = threads();
        for _ in 0..4 {
            host.call(&client, Request::call_tool("exit", ())).unwrap_err();
            host.assert_works(&client);
            host.close(&client);
            host.block_on(client.connect()).unwrap();
        }
        let what = format!("the {before} threads, which became {}, are as few again", threads());
        host.until(&what, || threads() <= before + 1);
    });
}
