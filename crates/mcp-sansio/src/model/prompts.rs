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

impl Prompt {
    /// A prompt with no arguments.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The same with a description.
    #[must_use]
    pub fn described(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// The same with a name for people.
    #[must_use]
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// The same with one more argument, which must be given.
    #[must_use]
    pub fn required(self, name: impl Into<String>, description: impl Into<String>) -> Self {
        self.with_argument(name.into(), description.into(), true)
    }

    /// The same with one more argument, which can be left out.
    #[must_use]
    pub fn optional(self, name: impl Into<String>, description: impl Into<String>) -> Self {
        self.with_argument(name.into(), description.into(), false)
    }

    fn with_argument(mut self, name: String, description: String, required: bool) -> Self {
        let description = Some(description);
        self.arguments.push(PromptArgument { name, description, required, ..Default::default() });
        self
    }
}

impl PromptMessage {
    /// What the person says.
    pub fn user(content: Content) -> Self {
        Self { role: Role::User, content, ..Self::default() }
    }

    /// What the model says.
    pub fn assistant(content: Content) -> Self {
        Self { role: Role::Assistant, content, ..Self::default() }
    }
}

impl GetPromptResult {
    /// A prompt with these messages.
    pub fn new(messages: impl IntoIterator<Item = PromptMessage>) -> Self {
        Self { messages: messages.into_iter().collect(), ..Self::default() }
    }
}
