//! The client against the specification's own schemas and examples.

mod examples;
mod exchanges;
mod peer;
mod sent;

use std::path::{Path, PathBuf};

use serde_json::Value;

fn schema_folder(revision: mcp_sansio::Version) -> PathBuf {
    let beside_checkout = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    let shared = std::env::var_os("MCP_SANSIO_SHARED").map_or_else(beside_checkout, PathBuf::from);
    shared.join("mcp-schema").join(revision.as_str())
}

fn read_json(path: &Path) -> Value {
    let text = std::fs::read(path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    serde_json::from_slice(&text).unwrap()
}
