//! What a server tells the client unasked.

use alloc::string::String;

use serde_json::Value;

use super::Members;
use super::codec::{open_enum, record};
use crate::base::Json;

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

impl Progress {
    /// This much is done.
    pub fn new(progress: f64) -> Self {
        Self { progress, ..Self::default() }
    }

    /// The same with how much there is to do.
    #[must_use]
    pub fn of(self, total: f64) -> Self {
        Self { total: Some(total), ..self }
    }

    /// The same with what is going on.
    #[must_use]
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }
}

impl LogMessage {
    /// A string, or any other value, at this level.
    pub fn new(level: LogLevel, data: impl Into<Value>) -> Self {
        Self { level, data: Json::of(&data.into()), ..Self::default() }
    }
}

/// At the level `info`.
impl From<&str> for LogMessage {
    fn from(text: &str) -> Self {
        Self::new(LogLevel::Info, text)
    }
}

/// At the level `info`.
impl From<String> for LogMessage {
    fn from(text: String) -> Self {
        Self::new(LogLevel::Info, text)
    }
}
