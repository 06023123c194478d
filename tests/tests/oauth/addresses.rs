//! The address rule reaches the adapters. Every connection here is to a proxy on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use mcp_sansio_client::auth::{MemoryStore, Record, TokenStore};
use mcp_sansio_client::{OAuth, Server, json};
use mcp_sansio_tests::each_adapter;

use crate::support::*;

#[test]
fn a_public_servers_provider_is_on_loopback_only_if_it_is_configured() {
    const SERVER: &str = "https://192.0.2.1/mcp";
    const ISSUER: &str = "https://localhost:9";
    let due = json!({"version": 1, "account": {
        "issuer": ISSUER,
        "token_endpoint": format!("{ISSUER}/token"),
        "scopes": [],
        "client": {"id": "c", "auth_method": "none", "dynamic": true},
        "tokens": {"access": "a", "refresh": "r", "scopes": [], "renew_at": 1},
    }});
    let record = Record::decode(due.to_string().as_bytes()).unwrap();
    each_adapter(|adapter| {
        for (issuer, first_tunnel) in [(None, "192.0.2.1:443"), (Some(ISSUER), "localhost:9")] {
            let (proxy, (sender, tunnels)) =
                (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
            let server = Server::url(SERVER).proxy(proxy.local_addr().unwrap().to_string());
            thread::spawn(move || {
                let first = BufReader::new(proxy.accept().unwrap().0).lines().next();
                sender.send(first.unwrap().unwrap())
            });
            let store = MemoryStore::default();
            store.save(SERVER, &record).unwrap();
            let oauth = OAuth::new()
                .configure(|it| issuer.into_iter().fold(it, |it, issuer| it.issuer(issuer)));
            let client = client(adapter, server, oauth.store(store.clone()));
            let watch = client.watch();
            start(&client, "").wait().unwrap_err();
            drop(client);

            assert_eq!(tunnels.recv().unwrap(), format!("CONNECT {first_tunnel} HTTP/1.1"));
            let heard = format!("{:?}", watch.collect::<Vec<_>>());
            assert_eq!(heard.contains("is a loopback address"), issuer.is_none(), "{heard}");
            assert_eq!(store.load(SERVER), Ok(Some(record.clone())));
        }
    });
}
