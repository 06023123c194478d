//! The MCP half of an agent host: keeps every server of a config file alive, and merges their tools.
//!
//!     cargo run -p mcp-sansio-tokio --features config-file --example host -- .vscode/mcp.json
//!
//! Stdin stands in for the model. An empty line lists the tools, and `SERVER__TOOL {"a": 1}` calls one.
//! Kill a server meanwhile, and its tools leave the list until it is back.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_sansio_tokio::model::Tool;
use mcp_sansio_tokio::{
    Client, Error, Event, Interest, State, Value, Watch, builder, config_file, json,
};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use tokio::task::JoinSet;
use tokio::time::sleep;

/// A server at a URL can vanish without a word, so each is asked for its tools this often.
const REFRESH: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(2);

type Failure = Box<dyn std::error::Error>;

/// The tools of each server that is up.
#[derive(Clone, Default)]
struct Catalog(Arc<Mutex<BTreeMap<String, Vec<Offered>>>>);

#[derive(Clone)]
struct Offered {
    /// Two servers can have tools of one name, so this has the server's in front.
    name: String,
    tool: Tool,
    client: Client,
}

impl Catalog {
    fn set(&self, server: &str, client: &Client, tools: Vec<Tool>) {
        let offer = |tool: Tool| Offered {
            name: format!("{server}__{}", tool.name),
            tool,
            client: client.clone(),
        };
        self.0.lock().unwrap().insert(server.into(), tools.into_iter().map(offer).collect());
    }

    fn all(&self) -> Vec<Offered> {
        self.0.lock().unwrap().values().flatten().cloned().collect()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let file = std::env::args_os().nth(1).ok_or("usage: host CONFIG-FILE")?;
    let (catalog, mut clients, mut keepers) = (Catalog::default(), Vec::new(), JoinSet::new());
    for entry in config_file::read(file)? {
        match entry.server().and_then(|server| builder(server).build()) {
            Ok(client) => {
                keepers.spawn(keep_alive(entry.name().into(), client.clone(), catalog.clone()));
                clients.push(client);
            }
            Err(error) => eprintln!("skipped {error}"),
        }
    }

    let mut lines = BufReader::new(stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if let Err(error) = obey(line.trim(), &catalog).await {
            eprintln!("failed: {error}");
        }
    }

    keepers.shutdown().await;
    // A close begins at once, so the servers all shut down together.
    for closing in clients.iter().map(Client::close).collect::<Vec<_>>() {
        closing.await;
    }
    Ok(())
}

/// A server's text is printed with `{:?}`, which keeps its escapes from the terminal.
async fn obey(line: &str, catalog: &Catalog) -> Result<(), Failure> {
    if line.is_empty() {
        catalog.all().iter().for_each(|offered| println!("{:?}", offered.name));
        return Ok(());
    }
    let (name, arguments): (_, Value) = match line.split_once(' ') {
        Some((name, arguments)) => (name, arguments.parse()?),
        None => (line, json!({})),
    };
    let offered = catalog.all().into_iter().find(|offered| offered.name == name);
    let Offered { tool, client, .. } = offered.ok_or("no server that is up has that tool")?;
    let result = client.call_tool(&tool.name, arguments).await?;
    println!("{}{:?}", if result.is_error { "error: " } else { "" }, result.text());
    Ok(())
}

/// There is no client to rebuild after a failure: its next call relaunches or reconnects.
async fn keep_alive(name: String, client: Client, catalog: Catalog) {
    loop {
        let Err(error) = follow_tools(&name, &client, &catalog).await;
        eprintln!("{name} is down: {error}");
        catalog.set(&name, &client, Vec::new());
        sleep(RETRY).await;
    }
}

/// Keeps the catalog current until the server fails.
async fn follow_tools(name: &str, client: &Client, catalog: &Catalog) -> Result<Infallible, Error> {
    client.connect().await?;
    let mut events = client.watch();
    // Not every server announces changes. The refresh covers those that don't.
    let mut changes = client.subscribe(Interest::new().tools()).await.ok();
    loop {
        catalog.set(name, client, client.list_tools().await?.tools);
        tokio::select! {
            Some(_) = async { changes.as_mut()?.next().await } => {}
            Some(error) = disconnection(&mut events) => return Err(error),
            () = sleep(REFRESH) => {}
        }
    }
}

async fn disconnection(events: &mut Watch) -> Option<Error> {
    loop {
        if let Event::State(State::Disconnected(error)) = events.next().await? {
            return Some(error);
        }
    }
}
