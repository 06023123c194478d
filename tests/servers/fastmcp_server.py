"""The test server on PyPI's fastmcp, which speaks both eras."""

import mcp_types as types
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.tools import ToolResult
from fastmcp.utilities.types import Image

import common
import dual_era

server = FastMCP("fastmcp", version="1.0.0", instructions="For tests.", list_page_size=4)
common.register(server, ToolError)
dual_era.accept_legacy_subscriptions(server._mcp_server)


@server.completion
def complete(_reference: object, argument: types.CompletionArgument, _context: object) -> list[str]:
    return common.names_from(argument.value)


@server.tool
def picture() -> Image:
    return Image(data=common.BYTES, format="png")


@server.tool
def trace(context: Context) -> ToolResult:
    return ToolResult(content=[], meta={"seen": context.request_context.meta["traceparent"]})


@server.tool
async def count(steps: int, context: Context) -> str:
    return await common.count(steps, context.report_progress)


@server.tool
async def hang(context: Context) -> None:
    await common.hang(context.report_progress)


@server.tool
async def log(context: Context) -> str:
    await context.debug("detail")
    await context.warning("trouble")
    return "logged"


@server.tool
async def touch(context: Context) -> str:
    return await dual_era.touch(context.session, server)


@server.tool
async def ask_name(context: Context) -> str | types.InputRequiredResult:
    schema = common.Person.model_json_schema()
    params = types.ElicitRequestFormParams(message=common.NAME_QUESTION, requested_schema=schema)
    answer = await dual_era.ask(context, types.ElicitRequest(params=params), types.ElicitResult)
    return answer if isinstance(answer, types.InputRequiredResult) else f"Hello, {answer.content['name']}"


@server.tool
async def ask_visit(context: Context) -> str | types.InputRequiredResult:
    return await dual_era.ask_visit(context)


@server.tool
async def ask_model(context: Context) -> str | types.InputRequiredResult:
    params = types.CreateMessageRequestParams(messages=dual_era.model_question(), max_tokens=20)
    answer = await dual_era.ask(context, types.CreateMessageRequest(params=params), types.CreateMessageResult)
    return answer if isinstance(answer, types.InputRequiredResult) else f"{answer.model}: {answer.content.text}"


@server.tool
async def ask_agent(context: Context) -> str | types.InputRequiredResult:
    tools = [types.Tool(**common.MODEL_TOOL)]
    params = types.CreateMessageRequestParams(messages=dual_era.model_question(), max_tokens=20, tools=tools)
    answer = await dual_era.ask(context, types.CreateMessageRequest(params=params), types.CreateMessageResultWithTools)
    return answer if isinstance(answer, types.InputRequiredResult) else common.describe_tool_use(answer)


@server.tool
async def ask_roots(context: Context) -> str | types.InputRequiredResult:
    answer = await dual_era.ask(context, types.ListRootsRequest(), types.ListRootsResult)
    return answer if isinstance(answer, types.InputRequiredResult) else " ".join(str(root.uri) for root in answer.roots)


common.serve(
    lambda: server.run(show_banner=False, log_level="WARNING"),
    http=server.http_app,
    sse=lambda: server.http_app(transport="sse"),
)
