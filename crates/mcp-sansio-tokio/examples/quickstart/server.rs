//! A small MCP server on stdio, with one tool.

use mcp_sansio_tokio::server::{self, Service};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Add {
    a: f64,
    b: f64,
}

pub(crate) async fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let service = Service::new("quickstart", "1.0.0");
    service.tool("add", "Adds two numbers", |Add { a, b }| a + b)?;
    Ok(server::serve_stdio(&service).await?)
}
