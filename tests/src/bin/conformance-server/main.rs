//! The server that the official suite drives: `conformance-server ADAPTER [--listen ADDRESS]`.
//!
//! It has the fixtures that the suite's scenarios name, and the default settings. Its handlers are
//! plain functions, so they are the same on every adapter.

mod content;
mod notifications;
mod questions;
mod tasks;

use mcp_sansio_server::Service;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    mcp_sansio_tests::serve(|_| service())
}

fn service() -> Result<Service, Box<dyn std::error::Error>> {
    let service = Service::new("conformance-server", "1.0.0");
    content::add_tools(&service)?;
    content::add_schemas(&service)?;
    content::add_resources(&service)?;
    content::add_prompts(&service)?;
    notifications::add(&service)?;
    questions::add_forms(&service)?;
    questions::add_rounds(&service)?;
    tasks::add(&service)?;
    Ok(service)
}
