// Checks a server with npm's @modelcontextprotocol/client 2.x, in both eras.

const assert = require("node:assert/strict");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
const checks = require("./checks.cjs");

/** @returns {Promise<void>} */
async function main() {
  for (const [mode, version] of [["legacy", "2025-11-25"], ["auto", "2026-07-28"]]) {
    const client = new Client(checks.INFO, { ...checks.OPTIONS, versionNegotiation: { mode } });
    client.setRequestHandler("elicitation/create", checks.answer);
    await client.connect(checks.transport(StreamableHTTPClientTransport, StdioClientTransport));
    assert.equal(client.getNegotiatedProtocolVersion(), version);
    await checks.check(client, (params, options) => client.callTool(params, options));
    console.log("ok", version);
  }
}

main();
