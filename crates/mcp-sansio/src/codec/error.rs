//! A message that can't be read, and who is left waiting for it.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use super::id::Id;
use super::message::Message;
use crate::base::RpcError;
use crate::protocol::code::{INVALID_REQUEST, PARSE_ERROR};
use crate::wire::{Frame, Outline};

/// Why a message can't be read. It costs only that message, and quotes nothing of it.
///
/// So that nobody waits for it, send its [`reply`](Self::reply) and fail the request that it is a
/// [`response_to`](Self::response_to).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the message {}", .0.problem)]
pub struct DecodeError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: Kind,
    problem: String,
    id: Option<Id>,
    needs_reply: bool,
    is_response: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    NotJson,
    Invalid,
    Limit,
}

impl DecodeError {
    #[cold]
    pub(super) fn new(kind: Kind, problem: impl fmt::Display, outline: &Outline<'_>) -> Self {
        let id = outline.id.and_then(Id::read);
        // Answering a response could go on for ever. And a message that is only too much for this
        // side may be a notification, which must get no answer (JSON-RPC 2.0, section 4.1).
        let needs_reply = !outline.is_response && (id.is_some() || kind != Kind::Limit);
        let is_response = outline.is_response || outline.has_only_id;
        Self(Box::new(Details { kind, problem: problem.to_string(), id, needs_reply, is_response }))
    }

    /// The error for a frame that has passed `limit`, or for its end if only that shows its id.
    #[cold]
    pub(super) fn too_large(frame: &Frame, limit: usize) -> Option<Self> {
        let outline = match frame {
            Frame::Overflow(start) => Outline::of_start(start),
            Frame::Skipped(ends) => Outline::of_ends(&ends[0], &ends[1])?,
            Frame::Whole(_) => return None,
        };
        Some(Self::new(Kind::Limit, format!("is too large: the limit is {limit} bytes"), &outline))
    }

    /// The response that the sender is owed, if any: error -32700 for what is not JSON, and -32600 for
    /// anything else. It has the request's id where that can be read.
    pub fn reply(&self) -> Option<Message> {
        let code = if self.0.kind == Kind::NotJson { PARSE_ERROR } else { INVALID_REQUEST };
        let error = RpcError::new(code, self.to_string());
        self.0.needs_reply.then(|| Message::response(self.0.id.clone(), Err(error)))
    }

    /// The id of the request that the message was meant to answer, if it shows one.
    pub fn response_to(&self) -> Option<&Id> {
        self.0.id.as_ref().filter(|_| self.0.is_response)
    }

    /// Whether the message was too large or too deeply nested, and may have no other fault.
    pub fn is_limit(&self) -> bool {
        self.0.kind == Kind::Limit
    }
}
