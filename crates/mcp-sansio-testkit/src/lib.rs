//! A scripted [Model Context Protocol](https://modelcontextprotocol.io) server with faults, on
//! virtual time. It tests code that is built on the bare core, [`mcp_sansio`], with no socket,
//! thread or sleep.
//!
//! ```
//! use mcp_sansio::{Delivery, Request, Session, Version};
//! use mcp_sansio_testkit::{Fault, Handler, ScriptedServer, Transport};
//!
//! let mut server = ScriptedServer::new(Transport::Stdio, Version::V2026_07_28)
//!     .tool("pay", Handler::text("paid"));
//! let mut session = Session::new(server.config());
//!
//! server.inject(Fault::crash());
//! let call = session.request(server.now(), Request::call_tool("pay", ()));
//! let error = server.outcome(&mut session, call).unwrap_err();
//!
//! assert_eq!(error.delivery(), Delivery::MayHaveRun);
//! assert_eq!(server.runs("pay").len(), 1);
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Run a loop of your own | [`ScriptedServer::now`], [`perform`](ScriptedServer::perform) and [`wait`](ScriptedServer::wait) |
//! | Put transport code of your own in between | [`ScriptedServer::wait_for_signals`] |
//! | Script tools, progress and questions | [`Handler`] |
//! | Make something go wrong | [`Fault`] |
//! | Let a seed or a fuzzer choose | [`check`], [`ScriptedServer::random`] and [`misbehave`](ScriptedServer::misbehave) |
//!
//! The same choices always give the same run. When a test panics, its server prints what happened.
#![forbid(unsafe_code)]

// Each module imports only from those above it.
mod choices;
mod transport;

/// What this project's simulator shares with the kit. It is no part of the API, and changes with
/// any release.
#[doc(hidden)]
pub mod engine;

mod check;
mod fault;
mod handler;
mod handlers;
mod trace;

mod server;

mod drive;

pub use check::check;
pub use choices::Choices;
pub use fault::Fault;
pub use handler::{Handler, Run};
pub use server::ScriptedServer;
pub use transport::{Signal, Transport};
