"""What the three Python servers do alike. It imports no SDK, since each has its own."""

import argparse
import socket
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import anyio
import uvicorn
from pydantic import BaseModel, Field
from starlette.types import ASGIApp

GREETING_URI = "note://greeting"
BYTES = bytes([0, 1, 254, 255])
NAME_QUESTION = "What is your name?"
VISIT_QUESTION = "Please sign in."
VISIT_URL = "https://example.com/sign-in"
MODEL_QUESTION = "What is the capital of France?"
MODEL_TOOL = {"name": "atlas", "inputSchema": {"type": "object"}}

ReportProgress = Callable[[float, float | None, str | None], Awaitable[None]]

cancelled: list[str] = []


class Sum(BaseModel):
    sum: int


class Person(BaseModel):
    name: str


def register(server: Any, tool_error: type[Exception]) -> None:
    """Adds all that needs no request context, through the decorators that the SDKs share."""

    @server.tool()
    def echo(message: str) -> str:
        """Returns the message."""
        return message

    @server.tool()
    def add(a: int, b: int) -> Sum:
        """Adds two integers."""
        return Sum(sum=a + b)

    @server.tool()
    def fail() -> str:
        """Always fails."""
        raise tool_error("out of paper")

    @server.tool()
    def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        """Returns the region."""
        return region

    @server.tool()
    def cancellations() -> str:
        """Counts the calls and tasks that were cancelled."""
        return str(len(cancelled))

    @server.resource(GREETING_URI, mime_type="text/plain")
    def greeting() -> str:
        return "Grüße, 世界"

    @server.resource("note://bytes", mime_type="application/octet-stream")
    def binary() -> bytes:
        return BYTES

    @server.resource("note://users/{name}", mime_type="text/plain")
    def user(name: str) -> str:
        return f"Notes on {name}"

    @server.prompt()
    def greet(name: str) -> str:
        return f"Say hello to {name}."


def names_from(prefix: str) -> list[str]:
    return [name for name in ("Ada", "Alan", "Grace") if name.startswith(prefix)]


def describe_tool_use(sample: Any) -> str:
    (block,) = sample.content_as_list
    return f"{block.name}: {block.input['query']}"


async def count(steps: int, report: ReportProgress) -> str:
    for step in range(1, steps + 1):
        await report(step, steps, f"step {step}")
    return f"counted to {steps}"


async def hang(report: ReportProgress) -> None:
    try:
        await report(1, None, None)
        await anyio.sleep_forever()
    except anyio.get_cancelled_exc_class():
        cancelled.append("call")
        raise


def serve(stdio: Callable[[], None], **apps: Callable[[], ASGIApp]) -> None:
    """Serves in the mode that the command line names."""
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", nargs="?", default="stdio", choices=["stdio", *apps])
    parser.add_argument("port", nargs="?", default=0, type=int)
    arguments = parser.parse_args()
    if arguments.mode == "stdio":
        stdio()
        return
    app, path = apps[arguments.mode](), "sse" if arguments.mode == "sse" else "mcp"
    listener = socket.create_server(("127.0.0.1", arguments.port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/{path}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
