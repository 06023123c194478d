//! A Model Context Protocol client as a pure state machine.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod budget;
mod command;
mod config;
mod error;
mod event;
mod io;
mod json;
pub mod model;
#[cfg(feature = "record")]
mod record;
mod request;
mod session;
mod text;
mod time;
mod timers;
mod transport;
mod version;
mod wire;

pub use config::{Config, HttpTransport, Offer};
pub use error::{Delivery, Diagnostic, Error, ErrorKind, RpcError};
pub use event::{CallId, Change, Event, Notification, Question, QuestionId, QuestionKind, State};
pub use io::{Action, Challenge, Channel, Credential, HttpRequest, Input, Url};
pub use json::Json;
#[cfg(feature = "record")]
pub use record::{Replay, Step};
pub use request::{Interest, Request};
pub use session::Session;
pub use time::Instant;
pub use version::Version;
pub use wire::{SseDecoder, SseEvent};
