//! Which schema a tool's structured result is checked against, and when.

mod schema;
mod tasks;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use mcp_sansio::model::{FromResult, Members, TaskOutcome, Tool};
use mcp_sansio::{Delivery, Diagnostic, Error, ErrorKind, Event, Instant, Json, Request};

use crate::Call;
use crate::hold::Hold;
use crate::io::BoxFuture;
use crate::shared::Shared;
use crate::sync::lock;
use crate::waiting;
use schema::{Failure, Schema};
use tasks::Tasks;

/// Output schemas as they were last compiled. Which one holds for a tool is up to the session.
#[derive(Default)]
pub(crate) struct Schemas {
    compiled: Mutex<HashMap<String, (Json, Arc<Schema>)>>,
    tasks: Mutex<Tasks>,
}

/// A call of a tool, whose timeouts hold for its check too.
#[derive(Clone)]
struct ToolCall {
    hold: Arc<Hold>,
    blocks: bool,
    schemas: Arc<Schemas>,
    tool: String,
    idle_timeout: Option<Duration>,
    total_timeout: Option<Duration>,
    deadline: Option<Instant>,
    is_awaited: bool,
}

/// How far one call's check has got.
enum Check {
    Due(ToolCall),
    Running(BoxFuture<'static, Result<Json, Error>>),
}

impl waiting::Check for Check {
    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        poll_result: &mut dyn FnMut(&Context<'_>) -> Poll<Result<Json, Error>>,
    ) -> Poll<Result<Json, Error>> {
        let mut running = match self {
            Self::Running(running) => return running.as_mut().poll(cx),
            Self::Due(call) => {
                let is_first_poll = !std::mem::replace(&mut call.is_awaited, true);
                let result = ready!(poll_result(cx)).inspect_err(|error| {
                    // A task can outlive its call, and be awaited later.
                    if let Some(task) = error.task_id() {
                        lock(&call.schemas.tasks).insert(task, &call.tool);
                    }
                })?;
                if is_first_poll {
                    // The check can't start without its caller, and a late one doesn't lose the result.
                    call.deadline = call.total_timeout.map(|total| call.hold.shared.now() + total);
                }
                Box::pin(check(call.clone(), result))
            }
        };
        let outcome = running.as_mut().poll(cx);
        *self = Self::Running(running);
        outcome
    }
}

async fn check(call: ToolCall, result: Json) -> Result<Json, Error> {
    let (shared, schemas, tool) = (&call.hold.shared, &call.schemas, &call.tool);
    // Before 2026-07-28 the model reads `null` as absent, and a result can have a member named `task`.
    let written = || result.decode::<Members>().unwrap_or_default().remove("structuredContent");
    let output = match TaskOutcome::from_result(&result, &mut drop)? {
        TaskOutcome::Done(done) if done.is_error => return Ok(result),
        TaskOutcome::Done(done) => done.structured_content.or_else(written),
        TaskOutcome::Task(task) if written().is_none() => {
            lock(&schemas.tasks).insert(&task.task_id, tool);
            return Ok(result);
        }
        _ => written(),
    };

    // Only a pass is taken from a kept listing. A failure may mean that the schema has changed.
    let kept = shared.lock().session.tool(shared.now(), tool);
    let kept = kept.and_then(|kept| Tool::from_result(&kept, &mut drop).ok());
    if kept.is_some_and(|kept| schemas.judge(kept, &call, output.as_ref(), shared).is_ok()) {
        return Ok(result);
    }

    let left = call.deadline.map(|deadline| deadline - shared.now());
    let request = Request::list_tools().idle_timeout(call.idle_timeout).total_timeout(left);
    let listed = Call::request(&call.hold, call.blocks, request).await.map_err(|cause| {
        answered(cause.kind(), format!("{tool:?} ran, but its output schema can't be had: {cause}"))
    })?;
    let names: HashSet<_> = listed.tools.iter().map(|listed| &listed.name).collect();
    lock(&schemas.compiled).retain(|name, _| names.contains(name));
    let Some(listed) = listed.tools.into_iter().find(|listed| listed.name == *tool) else {
        return Ok(result);
    };
    schemas.judge(listed, &call, output.as_ref(), shared).map(|()| result)
}

impl Schemas {
    /// Begins a request, whose result is checked if it is a tool's.
    pub(crate) fn start<T: FromResult>(
        self: &Arc<Self>,
        hold: &Arc<Hold>,
        blocks: bool,
        request: Request<T>,
    ) -> Call<T> {
        let (idle_timeout, total_timeout) = hold.shared.timeouts.timeouts_of(&request);
        let tool = request.tool_name().or_else(|| self.tool_of_task(&request, &hold.shared));
        let mut call = Call::request(hold, blocks, request);
        if let Some(tool) = tool {
            call.waiting.check = Some(Box::new(Check::Due(ToolCall {
                hold: Arc::clone(hold),
                blocks,
                schemas: Arc::clone(self),
                tool,
                idle_timeout,
                total_timeout,
                deadline: call.waiting.deadline,
                is_awaited: false,
            })));
        }
        call
    }

    fn tool_of_task<T>(&self, request: &Request<T>, shared: &Shared) -> Option<String> {
        let task = request.awaited_task()?;
        let tool = lock(&self.tasks).tool_of(&task);
        if tool.is_none() {
            let message = "an awaited task's result goes unvalidated, since its tool is unknown";
            shared.announce(&Event::Diagnostic(Diagnostic::new(message)));
        }
        tool
    }

    /// An error says what is wrong, and shows none of the output's values.
    fn judge(
        &self,
        mut tool: Tool,
        call: &ToolCall,
        output: Option<&Json>,
        shared: &Shared,
    ) -> Result<(), Error> {
        // One that isn't an object is among the unknown members.
        let Some(text) = tool.output_schema.or(tool.extra.remove("outputSchema")) else {
            return Ok(());
        };
        let idle_deadline = call.idle_timeout.map(|limit| shared.now() + limit);
        let deadline = call.deadline.into_iter().chain(idle_deadline).min();
        let is_late = || deadline.is_some_and(|deadline| deadline <= shared.now());
        let check = |output: &Json| {
            self.compile(&call.tool, &text, &is_late)?.check(output.as_bytes(), &is_late).map(drop)
        };
        let (kind, flaw) = match output.map(check) {
            Some(Ok(())) => return Ok(()),
            None => (
                ErrorKind::InvalidReply,
                "has no structured content, though it has an outputSchema".into(),
            ),
            Some(Err(Failure::Invalid { path, flaw })) => (
                ErrorKind::InvalidReply,
                format!("breaks its outputSchema at structuredContent{path}: {flaw}"),
            ),
            Some(Err(Failure::Unusable(cause))) => (
                ErrorKind::InvalidReply,
                format!("can't be checked, as its outputSchema is unusable: {cause}"),
            ),
            Some(Err(Failure::Undecodable(cause))) => {
                (ErrorKind::InvalidReply, format!("can't be checked: {cause}"))
            }
            Some(Err(Failure::Limit(cause))) => {
                (ErrorKind::Limit, format!("can't be checked against its outputSchema: {cause}"))
            }
            Some(Err(Failure::Late)) => {
                (ErrorKind::Timeout, "could not be checked before the call's deadline".into())
            }
        };
        Err(answered(kind, format!("the result of {:?} {flaw}", call.tool)))
    }

    fn compile(
        &self,
        tool: &str,
        text: &Json,
        is_late: &dyn Fn() -> bool,
    ) -> Result<Arc<Schema>, Failure> {
        if let Some((_, schema)) = lock(&self.compiled).get(tool).filter(|(known, _)| known == text)
        {
            return Ok(Arc::clone(schema));
        }
        // With the lock released, since another caller has another deadline.
        let schema = Arc::new(Schema::compile(text.as_bytes(), is_late)?);
        lock(&self.compiled).insert(tool.into(), (text.clone(), Arc::clone(&schema)));
        Ok(schema)
    }
}

fn answered(kind: ErrorKind, message: String) -> Error {
    Error::new(kind, message).with_delivery(Delivery::Answered)
}
