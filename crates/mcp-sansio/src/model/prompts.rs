//! Prompts, and filling them in.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::codec::record;
use super::{Content, Icon, Members, ResultType, Role, tools};
use crate::Request;
use crate::request::Mode;

record! {
    /// A template for messages to a model.
    Prompt {
        /// What to get it by.
        name: String = required("name"),
        /// A name for people.
        title: Option<String> = optional("title"),
        /// What it is for.
        description: Option<String> = optional("description"),
        /// What it is filled in with.
        arguments: Vec<PromptArgument> = optional("arguments"),
        /// Images for it.
        icons: Vec<Icon> = optional("icons"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// A value that a prompt is filled in with.
    PromptArgument {
        /// Its key among the arguments.
        name: String = required("name"),
        /// A name for people.
        title: Option<String> = optional("title"),
        /// What it means.
        description: Option<String> = optional("description"),
        /// Whether it must be given.
        required: bool = optional("required"),
    }
}

record! {
    /// One message of a prompt.
    PromptMessage {
        /// Who says it.
        role: Role = defaulted("role", r#""user""#),
        /// What is said.
        content: Content = required("content"),
    }
}

record! {
    /// The result of [`Request::get_prompt`].
    GetPromptResult {
        /// What the prompt is for.
        description: Option<String> = optional("description"),
        /// The messages, filled in.
        messages: Vec<PromptMessage> = outcome("messages", &[]),
        /// The kind of result.
        result_type: Option<ResultType> = optional("resultType"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

impl Request {
    /// Gets a prompt. `arguments` serializes to an object, or to `null` for none, as `()` does.
    ///
    /// A prompt takes only strings, so `null` values are left out and others go as their JSON text.
    pub fn get_prompt(
        name: impl AsRef<str>,
        arguments: impl Serialize,
    ) -> Request<GetPromptResult> {
        tools::with_arguments("prompts/get", name.as_ref(), Strings(arguments)).typed(Mode::Result)
    }
}

struct Strings<A>(A);

impl<A: Serialize> Serialize for Strings<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let arguments = match serde_json::to_value(&self.0).map_err(S::Error::custom)? {
            Value::Object(arguments) => arguments,
            other => return other.serialize(serializer),
        };
        serializer.collect_map(arguments.into_iter().filter_map(|(key, value)| match value {
            Value::Null => None,
            Value::String(text) => Some((key, text)),
            other => Some((key, other.to_string())),
        }))
    }
}
