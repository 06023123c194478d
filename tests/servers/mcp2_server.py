"""The test server on PyPI's mcp 2, which speaks both eras."""

import warnings
from typing import Annotated, Any

import mcp_types as types
from mcp.server import ServerRequestContext
from mcp.server.mcpserver import Context, Elicit, Image, ListRoots, MCPServer, Resolve, Sample
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPDeprecationWarning

import common
import dual_era

# Logging, sampling and roots are deprecated, and clients must still support them.
warnings.simplefilter("ignore", MCPDeprecationWarning)

server = MCPServer("mcp2", version="1.0.0", instructions="For tests.", log_level="WARNING")
common.register(server, ToolError)
dual_era.accept_legacy_subscriptions(server._lowlevel_server)
legacy_log_level = "debug"


async def set_log_level(_: ServerRequestContext[Any], params: types.SetLevelRequestParams) -> types.EmptyResult:
    global legacy_log_level
    legacy_log_level = params.level
    return types.EmptyResult()


server._lowlevel_server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, set_log_level)


@server.completion()
async def complete(_reference: object, argument: types.CompletionArgument, _context: object) -> types.Completion:
    return types.Completion(values=common.names_from(argument.value))


@server.tool()
def picture() -> Image:
    return Image(data=common.BYTES, format="png")


@server.tool()
def trace(context: Context) -> types.CallToolResult:
    return types.CallToolResult(content=[], meta={"seen": context.request_context.meta["traceparent"]})


@server.tool()
async def count(steps: int, context: Context) -> str:
    return await common.count(steps, context.report_progress)


@server.tool()
async def hang(context: Context) -> None:
    await common.hang(context.report_progress)


@server.tool()
async def log(context: Context) -> str:
    if legacy_log_level == "debug":
        await context.debug("detail")
    await context.warning("trouble")
    return "logged"


@server.tool()
async def touch(context: Context) -> str:
    return await dual_era.touch(context.session, context)


def name_question() -> Elicit[common.Person]:
    return Elicit(common.NAME_QUESTION, common.Person)


def model_question() -> Sample:
    return Sample(dual_era.model_question(), max_tokens=20)


def model_question_with_tools() -> Sample:
    return Sample(dual_era.model_question(), max_tokens=20, tools=[types.Tool(**common.MODEL_TOOL)])


def roots_question() -> ListRoots:
    return ListRoots()


@server.tool()
def ask_name(person: Annotated[common.Person, Resolve(name_question)]) -> str:
    return f"Hello, {person.name}"


@server.tool()
async def ask_visit(context: Context) -> str | types.InputRequiredResult:
    return await dual_era.ask_visit(context)


@server.tool()
def ask_model(sample: Annotated[types.CreateMessageResult, Resolve(model_question)]) -> str:
    return f"{sample.model}: {sample.content.text}"


@server.tool()
def ask_agent(sample: Annotated[types.CreateMessageResultWithTools, Resolve(model_question_with_tools)]) -> str:
    return common.describe_tool_use(sample)


@server.tool()
def ask_roots(listing: Annotated[types.ListRootsResult, Resolve(roots_question)]) -> str:
    return " ".join(str(root.uri) for root in listing.roots)


common.serve(
    server.run,
    http=server.streamable_http_app,
    sse=server.sse_app,
    stateless=lambda: server.streamable_http_app(stateless_http=True, json_response=True),
)
