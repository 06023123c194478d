// Checks a server with the client of npm's @modelcontextprotocol/sdk 1.x.

const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");
const checks = require("./checks.cjs");

/** @returns {Promise<void>} */
async function main() {
  const client = new Client(checks.INFO, checks.OPTIONS);
  client.setRequestHandler(ElicitRequestSchema, checks.answer);

  // This SDK tells the revision only to its transport.
  const transport = checks.transport(StreamableHTTPClientTransport, StdioClientTransport);
  const setVersion = transport.setProtocolVersion?.bind(transport);
  let version = "";
  transport.setProtocolVersion = (agreed) => {
    version = agreed;
    setVersion?.(agreed);
  };

  await client.connect(transport);
  assert.equal(version, "2025-11-25");
  await checks.check(client, (params, options) => client.callTool(params, undefined, options));
  console.log("ok", version);
}

main();
