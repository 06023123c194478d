"""Checks a server with the client of PyPI's mcp 2.x, in both eras."""

import checks
from mcp import Client


async def main() -> None:
    for mode, version in [("legacy", "2025-11-25"), ("auto", "2026-07-28")]:
        async with Client(checks.target(), mode=mode, elicitation_callback=checks.answer) as client:
            checks.expect(client.protocol_version, version)
            await checks.check(client, None)
        print("ok", version)


checks.run(main())
