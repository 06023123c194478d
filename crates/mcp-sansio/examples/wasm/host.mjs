// Runs src/lib.rs under Node, and lends it `fetch` and a clock. Nothing here knows of MCP.

import { readFile } from "node:fs/promises";

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {(length: number) => number} reserve
 * @property {() => void} start
 * @property {(channel: bigint, status: number) => void} head
 * @property {(channel: bigint) => void} data
 * @property {(channel: bigint) => void} ended
 * @property {(channel: bigint) => void} failed
 * @property {() => void} tick
 */

if (process.argv.length !== 6) {
  console.error("usage: node host.mjs CLIENT.wasm URL TOOL JSON-ARGUMENTS");
  process.exit(2);
}
const [wasmPath, serverUrl, tool, toolArguments] = process.argv.slice(2);

/** @type {Map<bigint, AbortController>} */
const exchanges = new Map();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

const host = {
  /** @type {() => number} */
  now: () => performance.now(),

  /** @type {(milliseconds: number) => void} */
  set_timer(milliseconds) {
    clearTimeout(timer);
    if (milliseconds >= 0) timer = setTimeout(client.tick, Math.ceil(milliseconds));
  },

  /** @type {(channel: bigint, address: number, length: number) => void} */
  send(channel, address, length) {
    const controller = new AbortController();
    exchanges.set(channel, controller);
    exchange(channel, JSON.parse(take(address, length)), controller.signal).catch((error) => {
      // After a release this is the abort, which the core ignores.
      give(String(error.cause ?? error));
      client.failed(channel);
    });
  },

  /** @type {(channel: bigint) => void} */
  release(channel) {
    exchanges.get(channel)?.abort();
    exchanges.delete(channel);
  },

  /** @type {(failed: number, address: number, length: number) => void} */
  finish(failed, address, length) {
    (failed ? console.error : console.log)(take(address, length));
    process.exitCode = failed;
  },

  /** @type {(address: number, length: number) => void} */
  note: (address, length) => console.error(`note: ${take(address, length)}`),
};

/**
 * Sends one request. It follows no redirect and has no time limit: both are the core's to decide.
 * @param {bigint} channel
 * @param {{url: string} & RequestInit} request
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
async function exchange(channel, { url, ...request }, signal) {
  const response = await fetch(url, { ...request, redirect: "manual", signal });
  give(JSON.stringify([...response.headers]));
  client.head(channel, response.status);
  for await (const chunk of response.body ?? []) {
    give(chunk);
    client.data(channel);
  }
  client.ended(channel);
}

/**
 * Copies bytes into the module, for the next export that is called.
 * @param {string | Uint8Array} content
 * @returns {void}
 */
function give(content) {
  const bytes = Buffer.from(content);
  // Reserving can grow the memory, which replaces its buffer.
  const address = client.reserve(bytes.length);
  new Uint8Array(client.memory.buffer).set(bytes, address);
}

/**
 * Copies text out of the module.
 * @param {number} address
 * @param {number} length
 * @returns {string}
 */
function take(address, length) {
  return Buffer.from(client.memory.buffer, address, length).toString();
}

const { instance } = await WebAssembly.instantiate(await readFile(wasmPath), { host });
const client = /** @type {Exports} */ (instance.exports);

// Node exits by itself once the session has released every exchange and cleared the timer.
give(JSON.stringify([serverUrl, tool, toolArguments]));
client.start();
