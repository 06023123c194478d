//! Bytes to messages and back. Nothing here knows which side of the protocol it is on.
//!
//! The framers share one shape: `next(&mut input)` takes bytes off the front of a chunk until it has
//! a frame, and remembers where it was when the chunk runs out.

mod envelope;
mod flaws;
mod frame;
mod lines;
mod object;
mod params;
mod plain;
pub(crate) mod scan;
pub(crate) mod search;
mod sse;
mod values;

pub(crate) use envelope::{Message, Outcome, Reply, Response, parse, parse_fragment};
pub(crate) use flaws::Flaw;
pub(crate) use frame::Frame;
pub(crate) use lines::Lines;
pub(crate) use object::Object;
pub(crate) use params::{Params, one_line};
pub(crate) use sse::SseItem;
pub use sse::{SseDecoder, SseEvent};
pub(crate) use values::{Unfinished, Values};
