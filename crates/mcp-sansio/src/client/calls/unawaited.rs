//! Requests that are out, and whose responses no call waits for.

use core::time::Duration;

use crate::base::{Instant, Json, Object, Table, scan};
use crate::client::outgoing::MessageId;
use crate::protocol::Version;

/// How many are remembered.
const LIMIT: usize = 256;
/// How long a server may go on with a call that was given up. It need never say that it has stopped
/// (Cancellation, "Behavior Requirements").
const AFTERLIFE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Unawaited {
    /// Each with its revision and when it was given up, if it was a call's, whose result may be a new task.
    requests: Table<MessageId, Option<(Version, Instant)>>,
}

/// What a response under the id of no call is.
pub(crate) enum Late {
    Stray,
    Expected,
    /// It has made a task for a call that has ended. These are the parameters that cancel it.
    Task(Version, Object),
}

impl Unawaited {
    pub(super) fn insert(&mut self, message: MessageId, of_call: Option<(Version, Instant)>) {
        self.requests.insert(message, of_call);
        if self.requests.len() > LIMIT {
            self.requests.pop_first();
        }
    }

    /// Whether a question that names no call may be for one that was given up.
    pub(super) fn may_ask(&self, now: Instant) -> bool {
        self.requests.iter().any(|(_, of_call)| of_call.is_some_and(|(_, at)| now - at < AFTERLIFE))
    }

    pub(super) fn take(&mut self, message: Option<MessageId>, result: Option<&Json>) -> Late {
        let Some(of_call) = message.and_then(|message| self.requests.remove(message)) else {
            return Late::Stray;
        };
        let Some((version, _)) = of_call else { return Late::Expected };
        let text = result.map_or(&[][..], Json::as_bytes);
        let is_task = scan::get(text, &["resultType"]) == Some(b"\"task\"");
        let described = scan::get(text, &["task"]).or(is_task.then_some(text));
        let Some(id) = described.and_then(|task| scan::get(task, &["taskId"])) else {
            return Late::Stray;
        };
        let mut params = Object::new();
        params.raw("taskId", id);
        Late::Task(version, params)
    }
}
