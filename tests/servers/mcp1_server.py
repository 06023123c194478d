"""The test server on PyPI's mcp 1: the legacy era, with tasks in their 2025-11-25 form."""

import warnings
from typing import Any

import anyio
from mcp import types
from mcp.server.experimental.task_context import ServerTaskContext
from mcp.server.fastmcp import Context, FastMCP, Image
from mcp.server.fastmcp.exceptions import ToolError
from mcp.server.streamable_http import EventCallback, EventMessage, EventStore
from pydantic import AnyUrl
from starlette.types import ASGIApp

import common

# The SDK marks its tasks as deprecated.
warnings.simplefilter("ignore", DeprecationWarning)


async def report(task: ServerTaskContext, topic: str) -> types.CallToolResult:
    answer = await task.elicit(common.NAME_QUESTION, common.Person.model_json_schema())
    text = f"Report on {topic} for {answer.content['name']}"
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)])


async def hang_task(task: ServerTaskContext) -> types.CallToolResult:
    # `tasks/cancel` only marks the task in the store, so the work has to look there.
    while (await tasks.store.get_task(task.task_id)).status != "cancelled":
        await anyio.sleep(0.02)
    common.cancelled.append("task")
    await anyio.sleep_forever()


TASK_TOOLS = {"report": report, "hang_task": hang_task}


class ServerWithTasks(FastMCP):
    """Adds tools that run only as tasks, which the SDK's decorators can't declare."""

    async def list_tools(self) -> list[types.Tool]:
        execution = types.ToolExecution(taskSupport="required")
        as_tasks = [types.Tool(name=name, inputSchema={"type": "object"}, execution=execution) for name in TASK_TOOLS]
        return await super().list_tools() + as_tasks

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        if name not in TASK_TOOLS:
            return await super().call_tool(name, arguments)
        experimental = self.get_context().request_context.experimental
        experimental.validate_task_mode("required")
        return await experimental.run_task(lambda task: TASK_TOOLS[name](task, **arguments))


class EventLog(EventStore):
    """Keeps every event. An event's id is its place in the list."""

    def __init__(self) -> None:
        self.events: list[tuple[str, types.JSONRPCMessage | None]] = []

    async def store_event(self, stream_id: str, message: types.JSONRPCMessage | None) -> str:
        self.events.append((stream_id, message))
        return str(len(self.events) - 1)

    async def replay_events_after(self, last_event_id: str, send_callback: EventCallback) -> str:
        last = int(last_event_id)
        resumed, _ = self.events[last]
        for place, (stream, message) in enumerate(self.events):
            if place > last and stream == resumed and message is not None:
                await send_callback(EventMessage(message, str(place)))
        return resumed


server = ServerWithTasks("mcp1", instructions="For tests.", log_level="WARNING", retry_interval=200)
common.register(server, ToolError)
low_level = server._mcp_server
tasks = low_level.experimental.enable_tasks()
subscribed: set[AnyUrl] = set()
log_level = "debug"


@low_level.subscribe_resource()
async def subscribe(uri: AnyUrl) -> None:
    subscribed.add(uri)


@low_level.unsubscribe_resource()
async def unsubscribe(uri: AnyUrl) -> None:
    subscribed.discard(uri)


@low_level.set_logging_level()
async def set_log_level(level: types.LoggingLevel) -> None:
    global log_level
    log_level = level


@server.completion()
async def complete(_reference: object, argument: types.CompletionArgument, _context: object) -> types.Completion:
    return types.Completion(values=common.names_from(argument.value))


@server.tool()
def picture() -> Image:
    return Image(data=common.BYTES, format="png")


@server.tool()
def trace(context: Context) -> types.CallToolResult:
    return types.CallToolResult(content=[], _meta={"seen": context.request_context.meta.traceparent})


@server.tool()
async def count(steps: int, context: Context) -> str:
    return await common.count(steps, context.report_progress)


@server.tool()
async def hang(context: Context) -> None:
    await common.hang(context.report_progress)


@server.tool()
async def log(context: Context) -> str:
    if log_level == "debug":
        await context.debug("detail")
    await context.warning("trouble")
    return "logged"


@server.tool()
async def touch(context: Context) -> str:
    await context.session.send_tool_list_changed()
    for uri in subscribed:
        await context.session.send_resource_updated(uri)
    return "touched"


@server.tool()
async def ask_name(context: Context) -> str:
    answer = await context.elicit(common.NAME_QUESTION, common.Person)
    return f"Hello, {answer.data.name}"


@server.tool()
async def ask_visit(context: Context) -> str:
    answer = await context.elicit_url(common.VISIT_QUESTION, common.VISIT_URL, "visit")
    return answer.action


async def sample(context: Context, tools: list[types.Tool] | None = None) -> Any:
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=common.MODEL_QUESTION))
    return await context.session.create_message(
        [message], max_tokens=20, tools=tools, related_request_id=context.request_id
    )


@server.tool()
async def ask_model(context: Context) -> str:
    answer = await sample(context)
    return f"{answer.model}: {answer.content.text}"


@server.tool()
async def ask_agent(context: Context) -> str:
    return common.describe_tool_use(await sample(context, [types.Tool(**common.MODEL_TOOL)]))


@server.tool()
async def ask_roots(context: Context) -> str:
    listing = await context.session.list_roots()
    return " ".join(str(root.uri) for root in listing.roots)


@server.tool()
async def hang_up(context: Context) -> str:
    await context.report_progress(1)
    await context.close_sse_stream()
    await context.report_progress(2)
    return "resumed"


def stateless_app() -> ASGIApp:
    server.settings.stateless_http = server.settings.json_response = True
    return server.streamable_http_app()


def resumable_app() -> ASGIApp:
    server._event_store = EventLog()
    return server.streamable_http_app()


common.serve(
    server.run,
    http=server.streamable_http_app,
    sse=server.sse_app,
    stateless=stateless_app,
    resumable=resumable_app,
)
