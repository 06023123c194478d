//! What a server tells the client unasked.

use alloc::string::String;

use serde_json::json;

use super::codec::{open_enum, record};
use super::{FromResult, Members, Task};
use crate::request::Mode;
use crate::wire::scan;
use crate::{Change, Json, Notification, Request};

record! {
    /// The parameters of `notifications/progress`.
    Progress {
        /// The string or number by which the session found the call.
        progress_token: Option<Json> = optional("progressToken"),
        /// How much is done.
        progress: f64 = defaulted("progress", "0"),
        /// How much there is to do, if that is known.
        total: Option<f64> = optional("total"),
        /// What is going on, for people.
        message: Option<String> = optional("message"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// The parameters of `notifications/message`.
    LogMessage {
        /// How severe it is.
        level: LogLevel = defaulted("level", r#""info""#),
        /// The part of the server that it comes from.
        logger: Option<String> = optional("logger"),
        /// A string, or any other value.
        data: Json = defaulted("data", "null"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

open_enum! {
    /// The severities of syslog. A more severe one compares greater, and an unknown one greatest.
    #[derive(PartialOrd, Ord)]
    LogLevel {
        /// Detail for the server's developers.
        Debug = "debug",
        /// Ordinary operation.
        #[default]
        Info = "info",
        /// Ordinary, but worth noting.
        Notice = "notice",
        /// Something may be wrong.
        Warning = "warning",
        /// An operation failed.
        Error = "error",
        /// A component failed.
        Critical = "critical",
        /// Someone must act now.
        Alert = "alert",
        /// The server can't be used.
        Emergency = "emergency",
    }
}

/// Each of these gives `None` for another method, or for parameters that make no sense. To hear of
/// that, and of repairs, decode [`params`](Self::params) with [`FromResult`].
impl Notification {
    /// A call's progress.
    pub fn progress(&self) -> Option<Progress> {
        self.decode_if(&["notifications/progress"])
    }

    /// A log message.
    pub fn log_message(&self) -> Option<LogMessage> {
        self.decode_if(&["notifications/message"])
    }

    /// A task whose status has changed.
    pub fn task(&self) -> Option<Task> {
        self.decode_if(&["notifications/tasks", "notifications/tasks/status"])
    }

    /// A change to a list or a resource.
    pub fn change(&self) -> Option<Change> {
        match self.method() {
            "notifications/tools/list_changed" => Some(Change::Tools),
            "notifications/prompts/list_changed" => Some(Change::Prompts),
            "notifications/resources/list_changed" => Some(Change::Resources),
            "notifications/resources/updated" => {
                Some(Change::Resource(scan::get_string(self.params.as_bytes(), &["uri"])?.into()))
            }
            _ => None,
        }
    }

    fn decode_if<T: FromResult>(&self, methods: &[&str]) -> Option<T> {
        methods.contains(&self.method()).then(|| T::from_result(&self.params, &mut drop).ok())?
    }
}

impl Request {
    /// Asks for log messages of this level and above, from now on and after any reconnect.
    pub fn set_log_level(level: LogLevel) -> Request<()> {
        Request::new("logging/setLevel", json!({"level": level.as_str()})).typed(Mode::Result)
    }
}
