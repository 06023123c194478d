//! Bytes to messages and back: JSON-RPC, its framing as lines or as SSE, and the parts of HTTP.
//! Nothing here knows which side of the protocol it is on.
//!
//! The framers share one shape: `next(&mut input)` takes bytes off the front of a chunk until it has
//! a frame, and remembers where it was when the chunk runs out.

mod envelope;
mod flaws;
mod frame;
mod http;
mod id;
mod lines;
mod params;
mod sse;
mod strict;
mod values;
pub(crate) mod write;

pub(crate) use envelope::{
    MAX_NESTING, Message, Outcome, Reply, Response, parse, parse_fragment, trim,
};
pub(crate) use flaws::Flaw;
pub(crate) use frame::Frame;
#[cfg(feature = "server")]
pub(crate) use frame::FrameBuffer;
pub use http::{CookieJar, HttpRequest, Trouble, USER_AGENT, Url};
pub(crate) use http::{Headers, date};
pub(crate) use id::RequestId;
pub(crate) use lines::Lines;
pub(crate) use params::Params;
pub(crate) use sse::{SseDecoder, SseItem};
pub(crate) use strict::{Outline, parse_strictly};
pub(crate) use values::{GrowingJson, JsonValues};
