//! Calls that a server runs in the background.

use alloc::string::String;
use core::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::codec::{self, open_enum, record};
use super::{CallToolResult, FromResult, Members, ResultType};
use crate::base::{Diagnostic, Error, Json, scan};

record! {
    /// A call that runs in the background, in the form of 2025-11-25 or of the later extension.
    ///
    /// The two forms have different keys for their durations, which therefore stay in `extra`. Read
    /// them with [`ttl`](Self::ttl) and [`poll_interval`](Self::poll_interval).
    Task {
        /// What to come back to it by.
        task_id: String = required("taskId"),
        /// How far it has got.
        status: TaskStatus = defaulted("status", r#""working""#),
        /// The same, for people.
        status_message: Option<String> = optional("statusMessage"),
        /// When it began, in ISO 8601.
        created_at: Option<String> = optional("createdAt"),
        /// When it last changed, in ISO 8601.
        last_updated_at: Option<String> = optional("lastUpdatedAt"),
        /// The result of a completed task. Not in 2025-11-25; [`Request::await_task`](crate::Request::await_task) suits both.
        result: Option<Json> = optional("result"),
        /// The JSON-RPC error of a failed task. Not in 2025-11-25.
        error: Option<Json> = optional("error"),
        /// The questions that it waits on, which awaiting it asks. Not in 2025-11-25.
        input_requests: Members = optional("inputRequests"),
        /// The kind of result.
        result_type: Option<ResultType> = optional("resultType"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

open_enum! {
    /// How far a task has got.
    TaskStatus {
        /// It is running.
        #[default]
        Working = "working",
        /// It waits for answers.
        InputRequired = "input_required",
        /// It has a result.
        Completed = "completed",
        /// It ended with an error.
        Failed = "failed",
        /// It was cancelled.
        Cancelled = "cancelled",
    }
}

impl Task {
    /// How long after its creation the server may forget it. `None` for never.
    pub fn ttl(&self) -> Option<Duration> {
        self.duration(["ttlMs", "ttl"])
    }

    /// How long the server would like between polls.
    pub fn poll_interval(&self) -> Option<Duration> {
        self.duration(["pollIntervalMs", "pollInterval"])
    }

    fn duration(&self, keys: [&str; 2]) -> Option<Duration> {
        let millis = keys.iter().find_map(|&key| scan::integer(self.extra.get(key)?.as_bytes()))?;
        millis.try_into().ok().map(Duration::from_millis)
    }
}

/// The result of a [detached](crate::Request::detach) tool call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TaskOutcome {
    /// The server made it a task.
    Task(Task),
    /// The server answered at once.
    Done(CallToolResult),
}

/// The task that a result names, if any.
fn task_in(result: &Json) -> Option<Json> {
    let task = scan::get(result.as_bytes(), &["task"])?;
    scan::get(task, &["taskId"]).map(|_| Json(result.0.slice_ref(task)))
}

impl FromResult for TaskOutcome {
    fn from_result(result: &Json, report: &mut dyn FnMut(Diagnostic)) -> Result<Self, Error> {
        match task_in(result) {
            Some(task) => Task::from_result(&task, report).map(Self::Task),
            None => CallToolResult::from_result(result, report).map(Self::Done),
        }
    }
}

impl Serialize for TaskOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Task(task) => serializer.collect_map([("task", task)]),
            Self::Done(result) => result.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for TaskOutcome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (json, source) = Json::load(deserializer)?;
        match task_in(&json) {
            Some(task) => codec::load("Task", &task, source).map(Self::Task),
            None => codec::load("CallToolResult", &json, source).map(Self::Done),
        }
        .map_err(de::Error::custom)
    }
}
