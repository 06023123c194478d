//! The parts of the OAuth tests that need a process of their own.
//!
//! | Arguments | What it does |
//! |---|---|
//! | `call ADAPTER URL STORE SECONDS` | For each line of input, calls `echo` and prints the outcome. Logins use `$BROWSER`, and last that long. |
//! | `paste URL` | Calls `echo` once, with a login whose redirect is pasted. |
//! | `save STORE URL RECORD` | Saves the record for that server, again and again. |
//! | `browse URL` | Acts as the browser. |

use std::error::Error;
use std::time::Duration;
use std::{env, io};

use mcp_sansio_client::auth::{FileStore, Record, TokenStore};
use mcp_sansio_client::{Blocking, Client, OAuth, Server, json};
use mcp_sansio_tests::{Adapter, browser};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["call", adapter, url, store, seconds] => {
            let limit = Duration::from_secs(seconds.parse()?);
            let client = (adapter.parse::<Adapter>()?.builder(Server::url(url)))
                .configure(|config| config.login_timeout(limit))
                .oauth(OAuth::new().store(FileStore::new(store)))
                .build()?;
            io::stdin().lines().map_while(Result::ok).for_each(|_| call(&client));
            client.close();
        }
        ["paste", url] => {
            call(&Adapter::Blocking.builder(Server::url(url)).oauth(OAuth::new().paste()).build()?);
        }
        ["save", store, url, record] => {
            let (store, record) = (FileStore::new(store), Record::decode(&std::fs::read(record)?)?);
            let _lock = store.try_lock(url)?.ok_or("the store is locked")?;
            loop {
                store.save(url, &record)?;
                println!("saved");
            }
        }
        ["browse", url] => drop(browser::visit(url)?),
        _ => return Err("the arguments are not one of the forms in this file's header".into()),
    }
    Ok(())
}

fn call(client: &Client<Blocking>) {
    match client.call_tool("echo", json!({"message": "ok"})) {
        Ok(result) => println!("{}", result.text()),
        Err(error) => println!("{:?}: {error}", error.kind()),
    }
}
