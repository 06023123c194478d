"""A server behind fastmcp's in-memory authorization server, which grants every login at once."""

import socket

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from mcp.server.auth.settings import ClientRegistrationOptions

listener = socket.create_server(("127.0.0.1", 0))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
provider = InMemoryOAuthProvider(
    base_url=origin,
    required_scopes=["notes"],
    client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["notes"]),
)
server = FastMCP("fastmcp-oauth", auth=provider)


@server.tool
def echo(message: str) -> str:
    return message


@server.tool
def expire() -> str:
    """Ends every access token, and leaves the refresh tokens."""
    provider.access_tokens.clear()
    return "expired"


print(f"{origin}/mcp", flush=True)
uvicorn.Server(uvicorn.Config(server.http_app(), log_level="warning")).run([listener])
