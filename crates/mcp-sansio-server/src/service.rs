//! The handle through which handlers are added and removed.

use std::fmt;
use std::sync::Arc;

use mcp_sansio::model::{
    CallToolResult, CompleteRequest, CompleteResult, GetPromptResult, Implementation, Prompt,
    ReadResourceResult, Resource, ResourceTemplate, TaskSupport, Tool,
};
use mcp_sansio::server::{Endpoint, EndpointConfig, EntryId, Incoming, Topic};
use mcp_sansio::{Error, Instant, Json};

use crate::drive::{Bound, Hub, Runtime};
use crate::fit::Scalars;
use crate::host::{Duty, Handler, Host, Start};
use crate::reply::Reply;
use crate::responder::{Responder, start};
use crate::setup::Setup;

/// A server: its tools, prompts and resources, for any number of clients on any transports.
///
/// Clones are the same server. Entries can be added and removed while it serves, and clients that listen
/// are told. One with the name of another takes its place.
#[derive(Clone)]
pub struct Service(Arc<Hub<Host>>);

impl Service {
    /// A server with this name and version, and the default settings.
    ///
    /// # Panics
    /// As [`with`](Self::with) does.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self::with(EndpointConfig::new(Implementation::new(name, version)))
    }

    /// A server with an [`EndpointConfig`] or a [`Setup`].
    ///
    /// # Panics
    /// If the system has no random bytes for its key, or no thread for its deadlines.
    pub fn with(setup: impl Into<Setup>) -> Self {
        Self(setup.into().start())
    }

    /// Adds a tool whose schemas come from its [handler's](Responder) types.
    ///
    /// # Errors
    /// If it has no name, or its arguments are no struct or map.
    #[cfg(feature = "schemars")]
    pub fn tool<S: 'static, R>(
        &self,
        name: &str,
        description: &str,
        handler: R,
    ) -> Result<EntryId, Error>
    where
        R: Responder<CallToolResult, S, Arguments: schemars::JsonSchema>,
    {
        let schema = crate::schema::schema_of::<R::Arguments>();
        if schema["type"] != "object" {
            let given = std::any::type_name::<R::Arguments>();
            let message = format!(
                "the tool {name:?} can't be served: its arguments need names, so put the {given} in a struct"
            );
            return Err(Error::new(mcp_sansio::ErrorKind::InvalidInput, message));
        }
        self.tool_with(Tool::new(name, schema).described(description), handler)
    }

    /// Adds a tool as it is described, with an output schema from its handler's type if it has none. If it
    /// has [task support](Tool::with_task_support), its call is a task for every client that takes one.
    ///
    /// Arguments are checked by being decoded as the handler's type, and not against the schema.
    ///
    /// # Errors
    /// If clients would reject it, as for an input schema that is not of the type `object`.
    pub fn tool_with<S: 'static>(
        &self,
        tool: Tool,
        handler: impl Responder<CallToolResult, S>,
    ) -> Result<EntryId, Error> {
        let detaches =
            tool.execution.as_ref().is_some_and(|it| it.task_support != TaskSupport::Forbidden);
        self.add_tool(tool, detaches, handler)
    }

    /// Adds a tool that asks its first questions as a plain call, and becomes a task when its handler calls
    /// [`detach`](crate::Context::detach). Its task support is `optional` unless it says otherwise.
    ///
    /// # Errors
    /// As for [`tool_with`](Self::tool_with).
    pub fn late_task<S: 'static>(
        &self,
        tool: Tool,
        handler: impl Responder<CallToolResult, S>,
    ) -> Result<EntryId, Error> {
        let tool = if tool.execution.is_some() {
            tool
        } else {
            tool.with_task_support(TaskSupport::Optional)
        };
        self.add_tool(tool, false, handler)
    }

    /// Adds a prompt. Its arguments come as strings, which are parsed for fields that are numbers or `bool`s.
    ///
    /// # Errors
    /// If it has no name.
    pub fn prompt<S: 'static>(
        &self,
        prompt: Prompt,
        handler: impl Responder<GetPromptResult, S>,
    ) -> Result<EntryId, Error> {
        self.add(start(handler, Scalars::Text, |_, _| ()), false, |endpoint, now| {
            endpoint.add_prompt(now, prompt)
        })
    }

    /// Adds a resource. Contents that name no URI or media type get the resource's.
    ///
    /// # Errors
    /// If its URI has no scheme, or is a template.
    pub fn resource<S: 'static>(
        &self,
        resource: Resource,
        handler: impl Responder<ReadResourceResult, S>,
    ) -> Result<EntryId, Error> {
        let start = start(handler, Scalars::Text, label(resource.mime_type.clone()));
        self.add(start, false, |endpoint, now| endpoint.add_resource(now, resource))
    }

    /// Adds the resources that [fit a template](Endpoint::add_template). The handler's arguments are the
    /// template's variables, which are parsed as a [prompt's](Self::prompt) are.
    ///
    /// # Errors
    /// If a URI could fit it in two ways, as with `{a}{b}`.
    pub fn template<S: 'static>(
        &self,
        template: ResourceTemplate,
        handler: impl Responder<ReadResourceResult, S>,
    ) -> Result<EntryId, Error> {
        let start = start(handler, Scalars::Text, label(template.mime_type.clone()));
        self.add(start, false, |endpoint, now| endpoint.add_template(now, template))
    }

    /// Suggests values for the arguments of all prompts and templates.
    ///
    /// # Errors
    /// As for [`method`](Self::method), which this is a form of.
    pub fn completion<S: 'static>(
        &self,
        handler: impl Responder<CompleteResult, S, Arguments = CompleteRequest>,
    ) -> Result<EntryId, Error> {
        self.add(start(handler, Scalars::Json, |_, _| ()), false, |endpoint, _| {
            endpoint.add_method("completion/complete")
        })
    }

    /// Takes the requests and notifications with a method of your own, or `notifications/roots/list_changed`.
    /// The handler's arguments are the parameters.
    ///
    /// # Errors
    /// If the server answers that method by itself.
    pub fn method<S: 'static>(
        &self,
        method: &str,
        handler: impl Responder<Json, S>,
    ) -> Result<EntryId, Error> {
        self.add(start(handler, Scalars::Json, |_, _| ()), false, |endpoint, _| {
            endpoint.add_method(method)
        })
    }

    /// Removes what was added, and says whether it was there. Handlers that have begun run on.
    pub fn remove(&self, entry: EntryId) -> bool {
        let removed = self.0.with(|host, now| {
            host.endpoint.remove(now, entry);
            host.handlers.remove(&entry)
        });
        removed.is_some()
    }

    /// Tells every client that listens for it that this has changed.
    pub fn announce(&self, topic: Topic) {
        self.0.with(|host, now| host.endpoint.announce(now, topic));
    }

    /// Begins to stop, on every transport and for good. New requests are refused, and those under way have the
    /// [grace period](EndpointConfig::shutdown_grace). The functions that serve then return.
    pub fn shutdown(&self) {
        self.0.shutdown();
    }

    /// Waits until a shutdown is over.
    pub async fn closed(&self) {
        self.0.closed.raised().await;
    }

    /// For adapters: the service on a runtime, which runs the async handlers of the requests that it brings.
    pub fn on(&self, runtime: impl Runtime) -> Bound {
        Bound::new(self.0.clone(), Arc::new(runtime))
    }

    fn add_tool<S: 'static, R: Responder<CallToolResult, S>>(
        &self,
        mut tool: Tool,
        detaches: bool,
        handler: R,
    ) -> Result<EntryId, Error> {
        if let (None, Some(schema)) = (&tool.output_schema, R::Output::output_schema()) {
            tool = tool.with_output_schema(schema);
        }
        self.add(start(handler, Scalars::Json, |_, _| ()), detaches, |endpoint, now| {
            endpoint.add_tool(now, tool)
        })
    }

    fn add(
        &self,
        start: Start<Duty>,
        detaches: bool,
        list: impl FnOnce(&mut Endpoint, Instant) -> Result<EntryId, Error>,
    ) -> Result<EntryId, Error> {
        let handler = Handler { start, detaches };
        // A handler's drop is the user's code, so the one that is left over leaves the lock first.
        let (entry, _left_over) = self.0.with(|host, now| match list(&mut host.endpoint, now) {
            Ok(entry) => (Ok(entry), host.handlers.insert(entry, handler)),
            Err(error) => (Err(error), Some(handler)),
        });
        entry
    }
}

fn label(mime_type: Option<String>) -> impl Fn(&mut ReadResourceResult, &Incoming) {
    move |result, request| {
        let uri = request.name().unwrap_or_default();
        for part in result.contents.iter_mut().filter(|it| it.uri.is_empty() || it.uri == uri) {
            part.uri = uri.into();
            part.mime_type = part.mime_type.take().or_else(|| mime_type.clone());
        }
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}
