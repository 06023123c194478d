// What both TypeScript clients check. It is CommonJS because only `require` finds packages through NODE_PATH.

const assert = require("node:assert/strict");

const TEXT = 'é 漢 🦀 "quoted" \\ \r\n\u2028data: end';
const TOPIC = "Which crab? 🦀";
const ARGUMENTS = { echo: ["text"], wait: ["ms", "report", "tag"], ask: ["topic"] };

/** @typedef {import("@modelcontextprotocol/client").Client} Client */

exports.INFO = { name: "check", version: "1" };
exports.OPTIONS = { capabilities: { elicitation: { form: {} } } };

/**
 * A transport to the URL or the command that the arguments name.
 * @type {<T>(Http: new (url: URL) => T, Stdio: new (server: object) => T) => T}
 */
exports.transport = (Http, Stdio) => {
  const [command, ...args] = process.argv.slice(2);
  return command.startsWith("http://") ? new Http(new URL(command)) : new Stdio({ command, args, env: process.env });
};

/**
 * The answer depends on the question, so the result shows that both arrived whole.
 * @type {(request: import("@modelcontextprotocol/client").ElicitRequest) => object}
 */
exports.answer = ({ params: { message, requestedSchema: form } }) => {
  assert.deepEqual([form.required, form.properties.answer.type], [["answer"], "string"]);
  return { action: "accept", content: { answer: message.toUpperCase() } };
};

/**
 * Checks the server of a connected client, and closes that.
 * @param {Client} client
 * @param {Client["callTool"]} callTool
 * @returns {Promise<void>}
 */
exports.check = async (client, callTool) => {
  /** @type {string[]} */
  const errors = [];
  client.onerror = (error) => errors.push(error.message);

  /** @type {(text: string, name: string, args: object) => Promise<void>} */
  const returns = async (text, name, args) => {
    const { content, isError = false } = await callTool({ name, arguments: args });
    assert.deepEqual([content, isError], [[{ type: "text", text }], false]);
  };

  const { tools } = await client.listTools();
  for (const [name, required] of Object.entries(ARGUMENTS)) {
    assert.deepEqual(tools.find((tool) => tool.name === name).inputSchema.required.toSorted(), required);
  }

  const texts = [TEXT, TEXT.repeat(10_000), ..."01234567"];
  await Promise.all(texts.map((text) => returns(text, "echo", { text })));
  assert.equal((await callTool({ name: "echo", arguments: { text: 7 } })).isError, true);

  // It outlasts the check, so its reports can only come as a stream.
  const endless = { tag: "abandoned", ms: 600_000, report: { every_ms: 10, pad: 5 } };
  /** @type {number[][]} */
  const reports = [];
  const cancel = new AbortController();
  /** @type {(report: {progress: number, message: string}) => void} */
  const onprogress = ({ progress, message }) => {
    if (reports.push([progress, message.length]) === 3) cancel.abort("seen enough");
  };
  await assert.rejects(callTool({ name: "wait", arguments: endless }, { onprogress, signal: cancel.signal }), /seen enough/);
  assert.deepEqual(reports.slice(0, 3), [[1, 5], [2, 5], [3, 5]]);

  await returns("brief", "wait", { ...endless, tag: "brief", ms: 30 });
  await returns(`${TOPIC} ${TOPIC.toUpperCase()}`, "ask", { topic: TOPIC });

  // A report can cross its call's cancellation.
  assert.deepEqual(errors.filter((error) => !error.includes("progress notification for an unknown token")), []);
  await client.transport.terminateSession?.();
  await client.close();
};
