"""Checks a server with the client of PyPI's mcp 1.x."""

import checks
from mcp import ClientSession, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main() -> None:
    target = checks.target()
    transport = streamable_http_client(target) if isinstance(target, str) else stdio_client(target)
    async with (
        transport as (read, write, *_),
        ClientSession(read, write, elicitation_callback=checks.answer) as session,
    ):

        async def send_cancellation() -> None:
            # This SDK has no public way to learn a request's id.
            params = types.CancelledNotificationParams(requestId=session._request_id - 1)
            note = types.CancelledNotification(params=params)
            await session.send_notification(types.ClientNotification(note))

        version = (await session.initialize()).protocolVersion
        checks.expect(version, "2025-11-25")
        await checks.check(session, send_cancellation)
    print("ok", version)


checks.run(main())
