// Listens on loopback with the handler of handler.mjs, and prints its URL. Node has no server that takes
// a `fetch` handler, so this borrows Hono's.

const { readFileSync } = require("node:fs");
const { serve } = require("@hono/node-server");

const [wasmPath, port = "0"] = process.argv.slice(2);
if (!wasmPath) {
  console.error("usage: node serve.cjs SERVER.wasm [PORT]");
  process.exit(2);
}

import("./handler.mjs").then(async ({ createHandler }) => {
  const fetch = await createHandler(readFileSync(wasmPath));
  serve({ fetch, hostname: "127.0.0.1", port: Number(port) }, ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`));
});
