"""What both Python clients check. Results are compared as JSON, which both spell alike."""

import asyncio
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from mcp import StdioServerParameters, types

TEXT = 'é 漢 🦀 "quoted" \\ \r\n\u2028data: end'
TOPIC = "Which crab? 🦀"
ARGUMENTS = {"echo": ["text"], "wait": ["ms", "report", "tag"], "ask": ["topic"]}


def target() -> str | StdioServerParameters:
    """The URL or the command that the arguments name."""
    first, *rest = sys.argv[1:]
    if first.startswith("http://"):
        return first
    return StdioServerParameters(command=first, args=rest, env=dict(os.environ))


def as_json(model: Any) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r:.300}, got {actual!r:.300}")


async def answer(_context: object, params: Any) -> types.ElicitResult:
    """The answer depends on the question, so the result shows that both arrived whole."""
    form = as_json(params)["requestedSchema"]
    expect((form["required"], form["properties"]["answer"]["type"]), (["answer"], "string"))
    return types.ElicitResult(action="accept", content={"answer": params.message.upper()})


async def check(client: Any, send_cancellation: Callable[[], Awaitable[None]] | None) -> None:
    """`send_cancellation` cancels the last request, for an SDK that doesn't do so by itself."""

    async def returns(text: str, tool: str, arguments: dict[str, Any]) -> None:
        result = as_json(await client.call_tool(tool, arguments))
        expect((result["content"], result["isError"]), ([{"type": "text", "text": text}], False))

    tools = {tool["name"]: tool for tool in as_json(await client.list_tools())["tools"]}
    for name, arguments in ARGUMENTS.items():
        expect(sorted(tools[name]["inputSchema"]["required"]), arguments)

    texts = [TEXT, TEXT * 10_000, *map(str, range(8))]
    await asyncio.gather(*(returns(text, "echo", {"text": text}) for text in texts))
    expect(as_json(await client.call_tool("echo", {"text": 7}))["isError"], True)

    reports: asyncio.Queue[tuple[float, int]] = asyncio.Queue()

    async def on_progress(progress: float, _total: float | None, message: str | None) -> None:
        reports.put_nowait((progress, len(message or "")))

    # It outlasts the check, so its reports can only come as a stream.
    endless = {"tag": "abandoned", "ms": 600_000, "report": {"every_ms": 10, "pad": 5}}
    call = asyncio.create_task(client.call_tool("wait", endless, progress_callback=on_progress))
    expect([await reports.get() for _ in range(3)], [(1, 5), (2, 5), (3, 5)])
    call.cancel()
    await asyncio.wait([call])
    expect(call.cancelled(), True)
    if send_cancellation:
        await send_cancellation()

    await returns("brief", "wait", {**endless, "tag": "brief", "ms": 30})
    await returns(f"{TOPIC} {TOPIC.upper()}", "ask", {"topic": TOPIC})


def run(main: Coroutine[None, None, None]) -> None:
    """Also fails if the SDK logs an error, as it does for a message that it can't read."""
    errors: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            errors.append(self.format(record))

    logging.root.addHandler(Collector(logging.ERROR))
    asyncio.run(asyncio.wait_for(main, 60))
    expect(errors, [])
