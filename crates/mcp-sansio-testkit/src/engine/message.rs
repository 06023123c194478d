//! JSON-RPC as the server reads and writes it, with none of the core's code.

use serde_json::Value;

use super::faults::{Aim, Id};
use super::work::Tag;

pub(super) const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

/// One of the client's messages.
#[derive(Default)]
pub struct Message {
    pub json: Value,
    /// The call that the script has taken it for.
    pub tag: Option<Tag>,
}

impl Message {
    /// It is empty in a reply.
    pub fn method(&self) -> &str {
        self.json["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        &self.json["params"]
    }

    pub(super) fn number(&self) -> Option<u64> {
        self.json["id"].as_u64()
    }

    /// The id of the server's request, if this is a reply.
    pub(super) fn replies_to(&self) -> Option<&str> {
        self.json["id"].as_str()
    }

    pub(super) fn task_id(&self) -> Option<&str> {
        self.params()["taskId"].as_str()
    }

    /// How many input rounds of its call have gone before.
    pub fn round(&self) -> u8 {
        self.params()["requestState"].as_str().and_then(|it| it.parse().ok()).unwrap_or(0)
    }

    pub fn is_request(&self) -> bool {
        !self.json["id"].is_null() && !self.method().is_empty()
    }

    pub(super) fn is_modern(&self) -> bool {
        !self.params()["_meta"]["io.modelcontextprotocol/protocolVersion"].is_null()
    }

    pub(super) fn aim(&self) -> Aim {
        match self.method() {
            "tasks/get" | "tasks/update" | "tasks/result" => Aim::TaskPoll,
            _ if self.tag.is_some() => Aim::Call,
            "server/discover" | "initialize" | "notifications/initialized" => Aim::Handshake,
            "subscriptions/listen" | "resources/subscribe" => Aim::Listen,
            _ => Aim::Upkeep,
        }
    }
}

/// The `error` member of a response that a fault has made.
pub(super) fn refusal(code: i32) -> String {
    let data = if code == -32022 { r#","data":{"supported":["2026-07-28"]}"# } else { "" };
    format!(r#"{{"code":{code},"message":"No"{data}}}"#)
}

pub(super) fn error(id: u64, error: &str, under: Id) -> String {
    let id = match under {
        Id::Own => id.to_string(),
        Id::Null => "null".into(),
        Id::Unknown => "\"server-error\"".into(),
        Id::Neighbour => id.saturating_sub(1).to_string(),
    };
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
}

pub(super) fn notification(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, Value::from(method))
}

/// The `method` and `params` members of a question. A client seldom offers the last kind.
pub fn question(kind: usize, tag: Option<Tag>) -> String {
    let (method, params) = [
        ("elicitation/create", r#""requestedSchema":{"properties":{"size":{"default":3}}}"#),
        ("sampling/createMessage", r#""messages":[]"#),
        ("roots/list", r#""_meta":{}"#),
        ("elicitation/create", r#""mode":"url""#),
    ][kind % 4];
    let tag = tag.map_or("null".into(), |tag| tag.to_string());
    format!(r#""method":"{method}","params":{{"for":{tag},{params}}}"#)
}
