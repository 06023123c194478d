//! The MCP half of an agent host: keeps every server of a config file alive, and merges their tools.
//!
//!     cargo run -p mcp-sansio-tokio --features config-file --example host -- .vscode/mcp.json
//!
//! With `--features reqwest,reqwest/rustls-no-provider` too, its HTTP client is reqwest.
//!
//! Stdin stands in for the model. An empty line lists the tools, and `SERVER__TOOL {"a": 1}` calls one.
//! Kill a server meanwhile, and its tools leave the list until it is back. A second argument names a
//! file that keeps each call's outcome from one run to the next.

mod catalog;
mod policy;
mod transcript;

use mcp_sansio_tokio::{Client, Value, config_file, json};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use tokio::task::JoinSet;

use catalog::Catalog;
use transcript::{Entry, Transcript};

type Failure = Box<dyn std::error::Error>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let mut args = std::env::args_os().skip(1);
    let file = args.next().ok_or("usage: host CONFIG-FILE [TRANSCRIPT-FILE]")?;
    let mut transcript = args.next().map(Transcript::open).transpose()?;

    let (catalog, mut clients, mut keepers) = (Catalog::default(), Vec::new(), JoinSet::new());
    for entry in config_file::read(file)? {
        match entry.settings().and_then(|settings| policy::client(&settings)) {
            Ok(client) => {
                keepers.spawn(catalog.keep_alive(entry.name().into(), client.clone()));
                clients.push(client);
            }
            Err(error) => eprintln!("skipped {error}"),
        }
    }

    let mut lines = BufReader::new(stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if let Err(error) = obey(line.trim(), &catalog, transcript.as_mut()).await {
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
async fn obey(
    line: &str,
    catalog: &Catalog,
    transcript: Option<&mut Transcript>,
) -> Result<(), Failure> {
    if line.is_empty() {
        catalog.all().iter().for_each(|offered| println!("{:?}", offered.name));
        return Ok(());
    }
    let (name, arguments): (_, Value) = match line.split_once(' ') {
        Some((name, arguments)) => (name, arguments.parse()?),
        None => (line, json!({})),
    };
    let offered = catalog.find(name).await.ok_or("no server that is up has that tool")?;
    let entry =
        Entry::new(offered.name, offered.client.call_tool(&offered.tool.name, arguments).await);
    println!("{entry}");
    transcript.map_or(Ok(()), |transcript| transcript.save(&entry))
}
