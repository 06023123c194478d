//! Launches the server that its argument names, and calls its first tool.

use std::error::Error;

use mcp_sansio_tokio::Server;

fn main() -> Result<(), Box<dyn Error>> {
    let program = std::env::args().nth(1).ok_or("name a server")?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = mcp_sansio_tokio::connect(Server::command(program)).await?;
        let tool = client.list_tools().await?.tools.into_iter().next().ok_or("it has no tools")?;
        let result = client.call_tool(&tool.name, ()).await?;
        println!("{} blocks", result.content.len());
        client.close().await;
        Ok(())
    })
}
