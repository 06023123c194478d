//! What a test's server does for a tool or a method.

use std::fmt;
use std::time::Duration;

use mcp_sansio::RpcError;
use serde_json::{Value, json};

type Respond = dyn FnMut(&Run) -> Result<Value, RpcError> + Send;

/// What the server does for a tool or a method: it takes its time and reports progress, then asks
/// its questions one by one, and then responds. The same handler serves every revision.
///
/// A call that has begun runs on, even if it is cancelled or nobody is left to hear the result. Only
/// an unanswered question stops it, and a task also stops when it is no longer polled.
#[must_use]
pub struct Handler {
    pub(crate) respond: Box<Respond>,
    pub(crate) span: Duration,
    pub(crate) reports: u16,
    pub(crate) questions: Vec<(String, Value)>,
    pub(crate) is_task: bool,
    pub(crate) definition: Value,
}

/// One run of a [`Handler`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// A tool's arguments, or the parameters of any other method.
    pub arguments: Value,
    /// The client's answers so far, in order. One that is an error is `{"error": …}`.
    pub answers: Vec<Value>,
}

impl Handler {
    /// Responds with what `respond` returns, which is entered once for each run.
    pub fn new(respond: impl FnMut(&Run) -> Result<Value, RpcError> + Send + 'static) -> Self {
        Self {
            respond: Box::new(respond),
            span: Duration::ZERO,
            reports: 0,
            questions: Vec::new(),
            is_task: false,
            definition: json!({}),
        }
    }

    /// Always responds with this result.
    pub fn result(result: Value) -> Self {
        Self::new(move |_| Ok(result.clone()))
    }

    /// Always responds with a tool's result that holds this text.
    pub fn text(text: &str) -> Self {
        Self::result(json!({"content": [{"type": "text", "text": text}]}))
    }

    /// Works for this long before it asks or responds.
    pub fn takes(mut self, span: Duration) -> Self {
        self.span = span;
        self
    }

    /// Reports progress this many times, from 1 up to that total, evenly over the time it takes.
    pub fn progress(mut self, reports: u16) -> Self {
        self.reports = reports;
        self
    }

    /// Adds a question, such as `elicitation/create`. It goes out as a request or in an input round,
    /// as the revision has it.
    ///
    /// # Panics
    /// Past 255 questions.
    #[track_caller]
    pub fn asks(mut self, method: &str, params: Value) -> Self {
        assert!(self.questions.len() < u8::MAX.into(), "a handler can ask at most 255 questions");
        self.questions.push((method.into(), params));
        self
    }

    /// Runs a tool as a task, from 2025-11-25 on. In place of each report of progress, a poll then
    /// finds it working.
    pub fn task(mut self) -> Self {
        self.is_task = true;
        self
    }

    /// Adds these members to a tool's entry in `tools/list`, such as `inputSchema`.
    ///
    /// # Panics
    /// If `members` is not an object.
    #[track_caller]
    pub fn definition(mut self, members: Value) -> Self {
        assert!(members.is_object(), "a tool's definition must be an object, and is {members}");
        self.definition = members;
        self
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler").finish_non_exhaustive()
    }
}
