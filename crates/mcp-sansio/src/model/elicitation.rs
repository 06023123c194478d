//! A server's questions for the user.

use alloc::string::String;
use alloc::vec::Vec;

use serde_json::Value;

use super::Members;
use super::codec::{open_enum, record};
use crate::base::Json;

record! {
    /// A request that the user fill in a form or visit a URL.
    ElicitRequest {
        /// Which of the two it is.
        mode: ElicitMode = optional("mode"),
        /// What to tell the user.
        message: String = defaulted("message", r#""""#),
        /// The form, as the JSON Schema of a flat object.
        requested_schema: Option<Json> = optional("requestedSchema").object(),
        /// The URL. Show it whole, and open it only if the user agrees.
        url: Option<String> = optional("url"),
        /// What an [`ElicitationComplete`] will refer to the visit by. Only in 2025-11-25.
        elicitation_id: Option<String> = optional("elicitationId"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

open_enum! {
    /// How the user is asked.
    ElicitMode {
        /// By a form that the host shows.
        #[default]
        Form = "form",
        /// By a web page, whose answers the host never sees.
        Url = "url",
    }
}

record! {
    /// The user's answer to an [`ElicitRequest`].
    ElicitResult {
        /// What the user did.
        action: ElicitAction = required("action"),
        /// The form's values, if it was accepted.
        content: Option<Json> = optional("content").object(),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

open_enum! {
    /// What a user did with a question.
    ElicitAction {
        /// Sent the form, or agreed to visit the URL.
        Accept = "accept",
        /// Said no.
        Decline = "decline",
        /// Dismissed it without choosing.
        #[default]
        Cancel = "cancel",
    }
}

record! {
    /// The parameters of `notifications/elicitation/complete`: a visit to a URL has done its job.
    ElicitationComplete {
        /// The request's [`elicitation_id`](ElicitRequest::elicitation_id).
        elicitation_id: String = required("elicitationId"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// The [`data`](crate::RpcError::data) of the error -32042, with which a 2025-11-25 server
    /// refuses a call until the user has visited some URLs.
    ElicitationRequired {
        /// The visits.
        elicitations: Vec<ElicitRequest> = required("elicitations"),
    }
}

impl ElicitRequest {
    /// Asks for a form, which is the JSON Schema of a flat object. It must not ask for secrets.
    pub fn form(message: impl Into<String>, schema: Value) -> Self {
        let (message, requested_schema) = (message.into(), Some(Json::of(&schema)));
        Self { message, requested_schema, ..Self::default() }
    }

    /// Asks the user to visit a URL.
    pub fn visit(message: impl Into<String>, url: impl Into<String>) -> Self {
        let (message, url) = (message.into(), Some(url.into()));
        Self { mode: ElicitMode::Url, message, url, ..Self::default() }
    }
}

impl ElicitResult {
    /// The user sent the form with these values, an object. The session adds the schema's defaults.
    pub fn accept(content: Value) -> Self {
        Self { content: (!content.is_null()).then(|| Json::of(&content)), ..Self::accept_url() }
    }

    /// The user agreed to visit the URL.
    pub fn accept_url() -> Self {
        Self { action: ElicitAction::Accept, ..Self::default() }
    }

    /// The user said no.
    pub fn decline() -> Self {
        Self { action: ElicitAction::Decline, ..Self::default() }
    }

    /// The user dismissed the question.
    pub fn cancel() -> Self {
        Self { action: ElicitAction::Cancel, ..Self::default() }
    }
}
