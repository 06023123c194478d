//! Launches the server that its argument names, and calls its first tool.

use std::error::Error;

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;

fn main() -> Result<(), Box<dyn Error>> {
    let program = std::env::args().nth(1).ok_or("name a server")?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let command = tokio::process::Command::new(program);
        let client = ().serve(TokioChildProcess::new(command)?).await?;
        let tool = client.list_all_tools().await?.into_iter().next().ok_or("it has no tools")?;
        let result = client.call_tool(CallToolRequestParams::new(tool.name)).await?;
        println!("{} blocks", result.content.len());
        client.cancel().await?;
        Ok(())
    })
}
