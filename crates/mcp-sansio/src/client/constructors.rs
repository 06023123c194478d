//! The requests that the protocol defines, each with the type of its result.

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::request::{Mode, Request, unencodable};
use crate::base::{Error, ErrorKind, Json, Object, one_line, scan};
use crate::model::{
    CallToolResult, CompleteRequest, CompleteResult, GetPromptResult, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListTasksResult, ListToolsResult, LogLevel,
    ReadResourceResult, Task, TaskOutcome,
};
use crate::protocol::method;
use crate::wire::Params;

impl Request {
    /// Calls a tool. `arguments` serializes to an object, or to `null` for none, as `()` does.
    pub fn call_tool(name: impl AsRef<str>, arguments: impl Serialize) -> Request<CallToolResult> {
        with_arguments(method::CALL_TOOL, name.as_ref(), arguments).typed(Mode::Result)
    }

    /// Gets a prompt. `arguments` serializes to an object, or to `null` for none, as `()` does.
    ///
    /// A prompt takes only strings, so `null` values are left out and others go as their JSON text.
    pub fn get_prompt(
        name: impl AsRef<str>,
        arguments: impl Serialize,
    ) -> Request<GetPromptResult> {
        with_arguments(method::GET_PROMPT, name.as_ref(), Strings(arguments)).typed(Mode::Result)
    }

    /// Reads a resource.
    pub fn read_resource(uri: impl AsRef<str>) -> Request<ReadResourceResult> {
        Request::with_string(method::READ_RESOURCE, "uri", uri.as_ref()).typed(Mode::Result)
    }

    /// Asks for suggestions for an argument.
    pub fn complete(request: CompleteRequest) -> Request<CompleteResult> {
        Request::new(method::COMPLETE, request).typed(Mode::Result)
    }

    /// Waits for a task's result, and asks its questions. Cancelling the call cancels the task.
    pub fn await_task(task_id: impl AsRef<str>) -> Request<CallToolResult> {
        about_task(method::GET_TASK, task_id.as_ref()).typed(Mode::AwaitTask)
    }

    /// Like [`await_task`](Self::await_task), for a task that another client or process began. The
    /// tool's name is not sent. It says which output schema holds, if results are validated.
    pub fn await_task_of(
        tool: impl AsRef<str>,
        task_id: impl AsRef<str>,
    ) -> Request<CallToolResult> {
        let mut params = Object::new();
        params.string("taskId", task_id.as_ref()).string("name", tool.as_ref());
        Request::with_params(method::GET_TASK.into(), Ok(Params::from_object(params)))
            .typed(Mode::AwaitTask)
    }

    /// Asks how far a task has got.
    pub fn get_task(task_id: impl AsRef<str>) -> Request<Task> {
        about_task(method::GET_TASK, task_id.as_ref()).typed(Mode::Result)
    }

    /// Asks the server to cancel a task, which may still finish.
    pub fn cancel_task(task_id: impl AsRef<str>) -> Request<()> {
        about_task(method::CANCEL_TASK, task_id.as_ref()).typed(Mode::Result)
    }

    /// Asks for log messages of this level and above, from now on and after any reconnect.
    pub fn set_log_level(level: LogLevel) -> Request<()> {
        Request::with_string(method::SET_LOG_LEVEL, "level", level.as_str()).typed(Mode::Result)
    }

    /// Tells the server that the roots have changed, so that it asks for them again.
    pub fn roots_changed() -> Request<()> {
        Request::notification(method::ROOTS_CHANGED, ())
    }

    /// Checks that the server answers.
    pub fn ping() -> Request<()> {
        Request::bare(method::PING).typed(Mode::Result)
    }
}

impl Request<CallToolResult> {
    /// Ends the call as soon as the server makes it a task, rather than polling the task to its end.
    pub fn detach(self) -> Request<TaskOutcome> {
        self.typed(Mode::Detach)
    }
}

macro_rules! listing {
    ($(#[$doc:meta])* $list:ident($method:path) -> $result:ident) => {
        impl Request {
            $(#[$doc])*
            pub fn $list() -> Request<$result> {
                Request::bare($method).typed(Mode::AllPages)
            }
        }

        impl Request<$result> {
            /// Asks for one page only: the first, or the one at a result's `next_cursor`.
            pub fn page(self, cursor: Option<&str>) -> Self {
                one_page(self.raw(), cursor).typed(Mode::Result)
            }
        }
    };
}

listing! {
    /// Lists the server's tools, from all pages.
    list_tools(method::LIST_TOOLS) -> ListToolsResult
}

listing! {
    /// Lists the server's resources, from all pages.
    list_resources(method::LIST_RESOURCES) -> ListResourcesResult
}

listing! {
    /// Lists the server's resource templates, from all pages.
    list_resource_templates(method::LIST_TEMPLATES) -> ListResourceTemplatesResult
}

listing! {
    /// Lists the server's prompts, from all pages.
    list_prompts(method::LIST_PROMPTS) -> ListPromptsResult
}

listing! {
    /// Lists the client's tasks, from all pages. Only 2025-11-25 has this.
    list_tasks(method::LIST_TASKS) -> ListTasksResult
}

fn with_arguments(method: &'static str, name: &str, arguments: impl Serialize) -> Request {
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

/// A prompt's arguments, which are all strings.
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

fn about_task(method: &'static str, task_id: &str) -> Request {
    Request::with_string(method, "taskId", task_id)
}

/// The same request, options and `_meta` included, with `cursor` as its only parameter.
fn one_page(request: Request, cursor: Option<&str>) -> Request {
    let Ok(params) = &request.params else { return request };
    let mut page = match cursor {
        Some(cursor) => Request::with_string(request.method.clone(), "cursor", cursor),
        None => Request::new(request.method.clone(), ()),
    };
    page.options = request.options;
    params.meta().fold(page, |page, (key, value)| {
        let key = [b"\"", key, b"\""].concat();
        page.meta(&scan::string(&key).unwrap_or_default(), Json(value.to_vec().into()))
    })
}
