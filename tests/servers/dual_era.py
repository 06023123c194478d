"""What the two servers that stand on mcp 2 need in order to serve both eras."""

from typing import Any

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

import common

subscribed: set[str] = set()


def accept_legacy_subscriptions(server: Server[Any]) -> None:
    """The high-level servers have `subscriptions/listen` built in, but not its forerunner."""

    async def subscribe(_: ServerRequestContext[Any], params: types.SubscribeRequestParams) -> types.EmptyResult:
        subscribed.add(params.uri)
        return types.EmptyResult()

    async def unsubscribe(_: ServerRequestContext[Any], params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        subscribed.discard(params.uri)
        return types.EmptyResult()

    server.add_request_handler("resources/subscribe", types.SubscribeRequestParams, subscribe)
    server.add_request_handler("resources/unsubscribe", types.UnsubscribeRequestParams, unsubscribe)


def is_modern(session: ServerSession) -> bool:
    return session.protocol_version in MODERN_PROTOCOL_VERSIONS


async def touch(session: ServerSession, publisher: Any) -> str:
    if is_modern(session):
        await publisher.notify_tools_changed()
        await publisher.notify_resource_updated(common.GREETING_URI)
    else:
        await session.send_tool_list_changed()
        for uri in subscribed:
            await session.send_resource_updated(uri)
    return "touched"


async def ask(context: Any, request: types.InputRequest, answer_type: type[types.Result]) -> Any:
    """The client's answer, or the `InputRequiredResult` that asks for it."""
    if not is_modern(context.session):
        return await context.session.send_request(request, answer_type)
    if context.request_state == "asked":
        return context.input_responses["answer"]
    return types.InputRequiredResult(input_requests={"answer": request}, request_state="asked")


async def ask_visit(context: Any) -> str | types.InputRequiredResult:
    params = types.ElicitRequestURLParams(message=common.VISIT_QUESTION, url=common.VISIT_URL, elicitation_id="visit")
    answer = await ask(context, types.ElicitRequest(params=params), types.ElicitResult)
    return answer if isinstance(answer, types.InputRequiredResult) else answer.action


def model_question() -> list[types.SamplingMessage]:
    return [types.SamplingMessage(role="user", content=types.TextContent(text=common.MODEL_QUESTION))]
