//! Tools, and calling them.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codec::{self, open_enum, record};
use super::{Content, Icon, Members, ResultType, content};
use crate::request::{Mode, unencodable};
use crate::wire::{Object, Params, one_line, scan};
use crate::{Config, Error, ErrorKind, Json, Request};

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
        /// The result, for programs.
        structured_content: Option<Json> = optional("structuredContent"),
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
        Self { name: name.into(), input_schema: codec::raw(&input_schema), ..Self::default() }
    }
}

impl CallToolResult {
    /// A successful result with these blocks.
    pub fn new(content: impl IntoIterator<Item = Content>) -> Self {
        Self { content: content.into_iter().collect(), ..Self::default() }
    }

    /// The blocks of text, with a line break between them. Other blocks are in `content`.
    pub fn text(&self) -> Cow<'_, str> {
        content::text_of(&self.content)
    }

    /// Decodes the structured result. An absent one is `null`, which suits an `Option`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidReply`] if it is not a `T`.
    pub fn structured<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        match &self.structured_content {
            Some(json) => json.decode(),
            None => serde_json::from_slice(b"null")
                .map_err(|_| codec::invalid_reply("the tool's result has no structured content")),
        }
    }
}

impl Request {
    /// Calls a tool. `arguments` serializes to an object, or to `null` for none, as `()` does.
    pub fn call_tool(name: impl AsRef<str>, arguments: impl Serialize) -> Request<CallToolResult> {
        with_arguments("tools/call", name.as_ref(), arguments).typed(Mode::Result)
    }
}

impl<T> Request<T> {
    /// The method, such as `tools/call`.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The idle and the total timeout that the call has in a session with this `config`.
    pub fn timeouts(&self, config: &Config) -> (Option<Duration>, Option<Duration>) {
        let idle = self.options.idle_timeout.unwrap_or(config.idle_timeout);
        (idle, self.options.total_timeout.unwrap_or(config.total_timeout))
    }

    /// The name of the tool, if the request calls one.
    pub fn tool_name(&self) -> Option<String> {
        let params = self.params.as_ref().ok().filter(|_| self.method == "tools/call")?;
        scan::get_string(params.as_object(), &["name"]).map(Cow::into_owned)
    }
}

/// A request with the parameters `{"name": name, "arguments": arguments}`.
pub(super) fn with_arguments(
    method: &'static str,
    name: &str,
    arguments: impl Serialize,
) -> Request {
    Request::with_params(method.into(), named(method, name, serde_json::to_vec(&arguments)))
}

fn named(
    method: &str,
    name: &str,
    arguments: serde_json::Result<Vec<u8>>,
) -> Result<Params, Error> {
    let arguments = one_line(arguments.map_err(unencodable)?);
    let arguments = match &arguments[..] {
        b"null" => b"{}",
        object @ [.., b'}'] => object,
        _ => {
            let message = format!("the arguments of {method} must be a JSON object");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
    };
    let mut params = Object::with_capacity(name.len() + arguments.len() + 32);
    params.string("name", name).raw("arguments", arguments);
    Ok(Params::from_object(params))
}
