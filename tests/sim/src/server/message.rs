//! JSON-RPC as the server reads and writes it, with none of the core's code.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::ledger::Tag;
use crate::scenario::{Aim, Id};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Message {
    pub(super) id: Value,
    pub(super) method: String,
    pub(super) params: Params,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Params {
    pub(super) cursor: Option<String>,
    pub(super) request_state: Option<String>,
    pub(super) request_id: Option<u64>,
    pub(super) task: Option<IgnoredAny>,
    pub(super) task_id: Option<String>,
    #[serde(rename = "_meta")]
    pub(super) meta: Meta,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Meta {
    tag: Option<Tag>,
    pub(super) progress_token: Option<u64>,
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<IgnoredAny>,
}

impl Message {
    pub(crate) fn tag(&self) -> Option<Tag> {
        self.params.meta.tag
    }

    pub(crate) fn number(&self) -> Option<u64> {
        self.id.as_u64()
    }

    /// The id of the server's request, if this is a reply.
    pub(crate) fn replies_to(&self) -> Option<&str> {
        self.id.as_str()
    }

    pub(crate) fn cancelled_task(&self) -> Option<&str> {
        self.params.task_id.as_deref().filter(|_| self.method == "tasks/cancel")
    }

    pub(crate) fn is_ping(&self) -> bool {
        self.method == "ping"
    }

    pub(crate) fn is_request(&self) -> bool {
        !self.id.is_null() && !self.method.is_empty()
    }

    pub(super) fn is_modern(&self) -> bool {
        self.params.meta.version.is_some()
    }

    pub(crate) fn aim(&self) -> Aim {
        match self.method.as_str() {
            "tasks/get" | "tasks/update" | "tasks/result" => Aim::TaskPoll,
            _ if self.tag().is_some() => Aim::Call,
            "server/discover" | "initialize" | "notifications/initialized" => Aim::Handshake,
            "subscriptions/listen" | "resources/subscribe" => Aim::Listen,
            _ => Aim::Upkeep,
        }
    }

    pub(crate) fn error(&self, code: i32, under: Id) -> String {
        error(self.number().unwrap_or_default(), code, under)
    }
}

pub(super) fn error(id: u64, code: i32, under: Id) -> String {
    let id = match under {
        Id::Own => id.to_string(),
        Id::Null => "null".into(),
        Id::Unknown => "\"server-error\"".into(),
        Id::Neighbour => id.saturating_sub(1).to_string(),
    };
    let data = if code == -32022 { r#","data":{"supported":["2026-07-28"]}"# } else { "" };
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":"No"{data}}}}}"#)
}

pub(super) fn notification(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"notifications/{method}","params":{params}}}"#)
}

/// A `_meta` member, with its comma.
pub(super) fn subscription_meta(id: u64) -> String {
    format!(r#""_meta":{{"io.modelcontextprotocol/subscriptionId":{id}}},"#)
}

/// The `method` and `params` members of a question. The host has no handler for the last kind.
pub(super) fn question(kind: usize, tag: Option<Tag>) -> String {
    let (method, params) = [
        ("elicitation/create", r#""requestedSchema":{"properties":{"size":{"default":3}}}"#),
        ("sampling/createMessage", r#""messages":[]"#),
        ("roots/list", r#""_meta":{}"#),
        ("elicitation/create", r#""mode":"url""#),
    ][kind % 4];
    let tag = tag.map_or("null".into(), |tag| tag.to_string());
    format!(r#""method":"{method}","params":{{"for":{tag},{params}}}"#)
}
