//! Requests that are out, and whose responses no call waits for.

use crate::base::{Json, Object, Table, scan};
use crate::client::outgoing::MessageId;
use crate::protocol::Version;

/// How many are remembered.
const LIMIT: usize = 256;

#[derive(Default)]
pub(super) struct Unawaited {
    /// Each with its revision, if its result may be a new task.
    requests: Table<MessageId, Option<Version>>,
}

/// What a response under the id of no call is.
pub(crate) enum Late {
    Stray,
    Expected,
    /// It has made a task for a call that has ended. These are the parameters that cancel it.
    Task(Version, Object),
}

impl Unawaited {
    pub(super) fn insert(&mut self, message: MessageId, of_call: Option<Version>) {
        self.requests.insert(message, of_call);
        if self.requests.len() > LIMIT {
            self.requests.pop_first();
        }
    }

    pub(super) fn take(&mut self, message: Option<MessageId>, result: Option<&Json>) -> Late {
        let Some(of_call) = message.and_then(|message| self.requests.remove(message)) else {
            return Late::Stray;
        };
        let Some(version) = of_call else { return Late::Expected };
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
