//! What a server tells the client unasked.

use alloc::string::String;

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
