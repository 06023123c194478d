//! Tools, and calling them.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;

use serde::Deserialize;
use serde_json::Value;

use super::codec::{self, open_enum, record};
use super::{Content, Icon, Members, ResultType, content};
use crate::base::{Error, Json};

record! {
    /// Something that a server can do for a model.
    Tool {
        /// What to call it by.
        name: String = required("name"),
        /// A name for people.
        title: Option<String> = optional("title"),
        /// What it does.
        description: Option<String> = optional("description"),
        /// The JSON Schema of its arguments.
        input_schema: Json = defaulted("inputSchema", r#"{"type":"object"}"#).object(),
        /// The JSON Schema of its structured result.
        output_schema: Option<Json> = optional("outputSchema").object(),
        /// What the server claims about its effects.
        annotations: Option<ToolAnnotations> = optional("annotations"),
        /// How it runs. Only in 2025-11-25.
        execution: Option<ToolExecution> = optional("execution"),
        /// Images for it.
        icons: Vec<Icon> = optional("icons"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// What a server claims about a tool. Trust it only as far as the server.
    ToolAnnotations {
        /// A name for people.
        title: Option<String> = optional("title"),
        /// Whether it changes nothing. Assume not.
        read_only_hint: Option<bool> = optional("readOnlyHint"),
        /// Whether its changes can destroy something. Assume so.
        destructive_hint: Option<bool> = optional("destructiveHint"),
        /// Whether a second call with the same arguments changes nothing more. Assume not.
        idempotent_hint: Option<bool> = optional("idempotentHint"),
        /// Whether it reaches outside a closed domain, as a web search does. Assume so.
        open_world_hint: Option<bool> = optional("openWorldHint"),
    }
}

record! {
    /// How a tool runs.
    ToolExecution {
        /// Whether it runs as a task.
        task_support: TaskSupport = optional("taskSupport"),
    }
}

open_enum! {
    /// Whether a tool runs as a task.
    TaskSupport {
        /// Never.
        #[default]
        Forbidden = "forbidden",
        /// If the client asks.
        Optional = "optional",
        /// Always.
        Required = "required",
    }
}

record! {
    /// What a tool gave.
    CallToolResult {
        /// The result, for a model or a person.
        content: Vec<Content> = outcome("content", &["structuredContent", "isError"]),
        /// The result, for programs. From 2026-07-28 on it can be `null`, which before means absent.
        structured_content: Option<Json> = nullable("structuredContent", "resultType"),
        /// Whether the tool failed. The content then says why.
        is_error: bool = optional("isError").whole(),
        /// The kind of result.
        result_type: Option<ResultType> = optional("resultType"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

impl Tool {
    /// A tool whose arguments have this JSON Schema.
    pub fn new(name: impl Into<String>, input_schema: Value) -> Self {
        Self { name: name.into(), input_schema: Json::of(&input_schema), ..Self::default() }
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

    /// The same with the JSON Schema of its structured result.
    #[must_use]
    pub fn with_output_schema(self, schema: Value) -> Self {
        Self { output_schema: Some(Json::of(&schema)), ..self }
    }

    /// The same, claiming that it changes nothing.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.annotations.get_or_insert_default().read_only_hint = Some(true);
        self
    }

    /// The same, claiming that it only adds, and neither deletes nor overwrites.
    #[must_use]
    pub fn non_destructive(mut self) -> Self {
        self.annotations.get_or_insert_default().destructive_hint = Some(false);
        self
    }

    /// The same, claiming that a second call with the same arguments changes nothing more.
    #[must_use]
    pub fn idempotent(mut self) -> Self {
        self.annotations.get_or_insert_default().idempotent_hint = Some(true);
        self
    }

    /// The same, claiming that it keeps to a closed domain, as a memory does and a web search does not.
    #[must_use]
    pub fn closed_world(mut self) -> Self {
        self.annotations.get_or_insert_default().open_world_hint = Some(false);
        self
    }

    /// The same, saying whether it runs as a task.
    #[must_use]
    pub fn with_task_support(mut self, support: TaskSupport) -> Self {
        self.execution.get_or_insert_default().task_support = support;
        self
    }
}

impl CallToolResult {
    /// A successful result with these blocks.
    pub fn new(content: impl IntoIterator<Item = Content>) -> Self {
        Self { content: content.into_iter().collect(), ..Self::default() }
    }

    /// A failure, with these blocks to say why.
    pub fn error(content: impl IntoIterator<Item = Content>) -> Self {
        Self { is_error: true, ..Self::new(content) }
    }

    /// A structured result, which is also given as text for the clients that read only that (Tools,
    /// "Structured Content").
    pub fn from_structured(value: Json) -> Self {
        let text = Content::text(String::from_utf8_lossy(value.as_bytes()));
        Self { structured_content: Some(value), ..Self::new([text]) }
    }

    /// The blocks of text, with a line break between them. Other blocks are in `content`.
    pub fn text(&self) -> Cow<'_, str> {
        content::text_of(&self.content)
    }

    /// Decodes the structured result. An absent one is `null`, which suits an `Option`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidReply`](crate::ErrorKind::InvalidReply) if it is not a `T`.
    pub fn structured<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        match &self.structured_content {
            Some(json) => json.decode(),
            None => serde_json::from_slice(b"null")
                .map_err(|_| codec::invalid_reply("the tool's result has no structured content")),
        }
    }
}
