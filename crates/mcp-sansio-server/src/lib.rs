//! Model Context Protocol servers from plain functions, on any runtime.
//!
//! To write a server, depend on `mcp-sansio-tokio`, `mcp-sansio-smol` or `mcp-sansio-blocking` with the
//! feature `server`. Its module `server` has all of this, and the functions that serve. Depend on this crate
//! to write tools for any of them, or an adapter for another runtime by implementing [`drive::Runtime`].
//!
//! A [`Service`] holds the handlers. Each is a [function](Responder) that takes its arguments as a type, and
//! perhaps a [`Context`], and gives a [`Reply`]:
//!
//! ```
//! use mcp_sansio_server::model::Tool;
//! use mcp_sansio_server::{Halt, Service, json};
//!
//! #[derive(serde::Deserialize)]
//! struct Parse {
//!     text: String,
//! }
//!
//! fn parse(Parse { text }: Parse) -> Result<i64, Halt> {
//!     Ok(text.trim().parse()?)
//! }
//!
//! let service = Service::new("numbers", "1.0");
//! let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
//! service.tool_with(Tool::new("parse", schema), parse)?;
//! # Ok::<(), mcp_sansio_server::Error>(())
//! ```
//!
//! The protocol is all in [`Endpoint`](mcp_sansio::server::Endpoint). This crate decodes arguments, runs
//! handlers and moves bytes.

mod context;
mod decode;
mod diagnostics;
pub mod drive;
mod fit;
mod flag;
mod host;
mod pool;
mod reply;
mod responder;
#[cfg(feature = "schemars")]
mod schema;
mod service;
mod setup;
mod sync;

pub use context::Context;
#[cfg(feature = "http")]
pub use drive::http::{HttpService, ResponseBody};
pub use mcp_sansio::server::{
    Denial, EndpointConfig, EntryId, Incoming, Outcome, Principal, Protection, Questions, Topic,
};
pub use mcp_sansio::{Error, Json, RpcError, Url, Version, model};
pub use reply::{Halt, Reply, Structured};
pub use responder::{Responder, Verifier};
#[cfg(feature = "schemars")]
pub use schema::schema_of;
pub use serde_json::{Value, json};
pub use service::Service;
pub use setup::Setup;
