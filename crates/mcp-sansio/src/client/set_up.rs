//! The host's set-up requests, which run one by one on each connection before any other call.
//!
//! They are sent only while a call waits. So a failure can end the waiting calls and leave the
//! connection as it is, and the next call takes the set-up up again where it failed.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use super::context::Context;
use super::event::CallId;
use super::request::Request;
use crate::base::{Error, ErrorKind, Json, excerpt, scan};
use crate::model::{CallToolResult, FromResult};

#[derive(Default)]
pub(crate) struct SetUp {
    requests: Vec<Request>,
    /// How many of them have succeeded on this connection.
    done: usize,
    running: Option<Running>,
    /// The connection is new, and the calls that waited for it have neither left nor failed.
    is_first_try: bool,
}

#[derive(Clone, Copy)]
enum Running {
    Current(CallId),
    /// Of a list that has been replaced. The new one waits for it, so as not to be overtaken by it.
    Outdated(CallId),
}

impl SetUp {
    /// Whether other calls can be sent.
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.done == self.requests.len() && self.running.is_none()
    }

    /// While this holds, no doubt about the connection is looked into. With no set-up, those calls
    /// would have left before any could arise, and so would not make one connection after another.
    #[inline]
    pub(crate) fn is_first_try(&self) -> bool {
        self.is_first_try
    }

    /// Every call that could leave has left.
    #[inline]
    pub(crate) fn note_sent(&mut self) {
        self.is_first_try &= !self.is_done();
    }

    /// Why a call has not been sent.
    pub(crate) fn clue(&self) -> Option<String> {
        self.running.map(|_| "the connection was still being set up".into())
    }

    pub(crate) fn replace(&mut self, requests: Vec<Request>) {
        (self.requests, self.done) = (requests, 0);
        if let Some(Running::Current(call)) = self.running {
            self.running = Some(Running::Outdated(call));
        }
    }

    pub(crate) fn reconnect(&mut self) {
        (self.done, self.is_first_try) = (0, !self.requests.is_empty());
    }

    /// The next request and its call, unless one is running.
    pub(crate) fn begin(&mut self, cx: &mut Context) -> Option<(CallId, Request)> {
        let request = self.requests.get(self.done).filter(|_| self.running.is_none())?.clone();
        let call = cx.new_call();
        self.running = Some(Running::Current(call));
        Some((call, request))
    }

    /// A request has ended. Gives the error for the waiting calls, if it failed.
    pub(crate) fn end(&mut self, outcome: Result<Json, Error>) -> Option<Error> {
        let Running::Current(_) = self.running.take()? else { return None };
        let request = self.requests.get(self.done)?;
        let failure = outcome.map_or_else(Some, |result| tool_error(request, &result));
        self.done += usize::from(failure.is_none());
        self.is_first_try &= failure.is_none();
        failure.map(explain)
    }

    /// The connection is lost. Gives the call to end, whose result would say nothing of the next one,
    /// and the error for the waiting calls.
    ///
    /// They fail if the connection was new, since the set-up may be what brings the server down. One
    /// that had worked before is replaced for them, as at any other time.
    pub(crate) fn disconnect(&mut self, cause: &Error) -> (Option<CallId>, Option<Error>) {
        let call = self.running.take().map(|(Running::Current(it) | Running::Outdated(it))| it);
        (call, mem::take(&mut self.is_first_try).then(|| explain(cause.clone())))
    }
}

/// A tool fails by a result (2025-11-25, Tools, "Error Handling"), which nobody else would see here.
fn tool_error(request: &Request, result: &Json) -> Option<Error> {
    let tool = excerpt(request.tool_name()?.as_bytes());
    scan::get(result.as_bytes(), &["isError"])?;
    let result = match CallToolResult::from_result(result, &mut drop) {
        Ok(result) => Some(result).filter(|result| result.is_error)?,
        Err(error) => return Some(error),
    };
    let message = format!("{tool} failed: {}", excerpt(result.text().as_bytes()));
    Some(Error::new(ErrorKind::InvalidReply, message))
}

/// The error is for other calls, which must not take the request's task for their own.
fn explain(error: Error) -> Error {
    error.without_task_id().context("the connection could not be set up")
}
