//! Prompts, and filling them in.

use alloc::string::String;
use alloc::vec::Vec;

use super::codec::record;
use super::{Content, Icon, Members, ResultType, Role};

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
    /// The result of [`Request::get_prompt`](crate::Request::get_prompt).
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
