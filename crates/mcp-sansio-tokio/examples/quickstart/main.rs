//! Launches a server as a child process, lists its tools and calls one.
//!
//! So that there is nothing to install, the server is this same program, run with `--serve`.

mod server;

use mcp_sansio_tokio::{Server, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::args().any(|argument| argument == "--serve") {
        return server::serve().await;
    }

    let server = Server::command(std::env::current_exe()?).arg("--serve");
    let client = mcp_sansio_tokio::connect(server).await?;
    for tool in client.list_tools().await?.tools {
        println!("{}: {}", tool.name, tool.description.unwrap_or_default());
    }
    let result = client.call_tool("add", json!({"a": 40, "b": 2})).await?;
    println!("add(40, 2) = {}", result.text());
    client.close().await;
    Ok(())
}
