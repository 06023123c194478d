//! A whole server, on stdio.

use mcp_sansio_tokio::server::{self, Service};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Add {
    a: f64,
    b: f64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let service = Service::new("calculator", "1.0");
    service.tool("add", "Adds two numbers", |Add { a, b }| a + b)?;
    Ok(server::serve_stdio(&service).await?)
}
