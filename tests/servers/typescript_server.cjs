// The test server on npm's @modelcontextprotocol/server: both eras, with the tasks extension.
// It is CommonJS because only `require` finds packages through NODE_PATH.

const { once } = require("node:events");
const { serve } = require("@hono/node-server");
const { McpServer, ResourceTemplate, completable, createMcpHandler, inputRequired } = require("@modelcontextprotocol/server");
const { InMemoryTaskStore, TasksExtension } = require("@modelcontextprotocol/server/ext/tasks");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

/** @typedef {import("@modelcontextprotocol/server").CallToolResult} CallToolResult */
/** @typedef {import("@modelcontextprotocol/server").InputRequest} InputRequest */
/** @typedef {import("@modelcontextprotocol/server").ServerContext} Context */

const GREETING_URI = "note://greeting";
const BYTES = Buffer.from([0, 1, 254, 255]).toString("base64");
const NAME_QUESTION = inputRequired.elicit({
  message: "What is your name?",
  requestedSchema: z.object({ name: z.string() }),
});

const [mode = "stdio", port = "0"] = process.argv.slice(2);
// Over HTTP every request gets a server of its own, so what outlives a request is kept out here.
const taskStore = new InMemoryTaskStore();
const handler = createMcpHandler(buildServer, { legacy: mode === "modern" ? "reject" : "stateless" });
let cancellations = 0;

/** @type {(text: string) => CallToolResult} */
const textResult = (text) => ({ content: [{ type: "text", text }] });

/** @type {(context: Context, params: {progress: number, total?: number, message?: string}) => Promise<void>} */
const reportProgress = ({ mcpReq }, params) =>
  mcpReq.notify({ method: "notifications/progress", params: { progressToken: mcpReq._meta.progressToken, ...params } });

/** @param {McpServer} server */
function addPlainTools(server) {
  const echo = { description: "Returns the message.", inputSchema: z.object({ message: z.string() }) };
  server.registerTool("echo", echo, ({ message }) => textResult(message));

  const add = { inputSchema: z.object({ a: z.int(), b: z.int() }), outputSchema: z.object({ sum: z.int() }) };
  server.registerTool("add", add, ({ a, b }) => ({ ...textResult(`${a + b}`), structuredContent: { sum: a + b } }));

  const locate = { inputSchema: z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) }) };
  server.registerTool("locate", locate, ({ region }) => textResult(region));

  server.registerTool("fail", {}, () => ({ ...textResult("out of paper"), isError: true }));
  server.registerTool("picture", {}, () => ({ content: [{ type: "image", data: BYTES, mimeType: "image/png" }] }));
  server.registerTool("trace", {}, ({ mcpReq }) => ({ content: [], _meta: { seen: mcpReq._meta.traceparent } }));
  server.registerTool("cancellations", {}, () => textResult(`${cancellations}`));
}

/** @param {McpServer} server */
function addNotifyingTools(server) {
  server.registerTool("count", { inputSchema: z.object({ steps: z.int() }) }, async ({ steps }, context) => {
    for (let step = 1; step <= steps; step++) {
      await reportProgress(context, { progress: step, total: steps, message: `step ${step}` });
    }
    return textResult(`counted to ${steps}`);
  });

  server.registerTool("hang", {}, async (context) => {
    await Promise.all([once(context.mcpReq.signal, "abort"), reportProgress(context, { progress: 1 })]);
    cancellations++;
    return textResult("cancelled");
  });

  server.registerTool("log", {}, async ({ mcpReq }) => {
    await mcpReq.log("debug", "detail");
    await mcpReq.log("warning", "trouble");
    return textResult("logged");
  });

  server.server.setRequestHandler("resources/subscribe", () => ({}));
  server.server.setRequestHandler("resources/unsubscribe", () => ({}));
  server.registerTool("touch", {}, async () => {
    if (mode === "stdio") {
      await server.server.sendToolListChanged();
      await server.server.sendResourceUpdated({ uri: GREETING_URI });
    } else {
      handler.notify.toolsChanged();
      handler.notify.resourceUpdated(GREETING_URI);
    }
    return textResult("touched");
  });
}

/** @param {McpServer} server */
function addAskingTools(server) {
  /**
   * For a legacy client, the SDK turns the input round into a request of its own.
   * @type {(name: string, question: InputRequest, describe: (answer: any) => string) => void}
   */
  const ask = (name, question, describe) =>
    server.registerTool(name, {}, ({ mcpReq: { inputResponses } }) =>
      inputResponses ? textResult(describe(inputResponses.answer)) : inputRequired({ inputRequests: { answer: question } }),
    );

  const visit = inputRequired.elicitUrl({ message: "Please sign in.", url: "https://example.com/sign-in" });
  const messages = [{ role: "user", content: { type: "text", text: "What is the capital of France?" } }];
  const sample = inputRequired.createMessage({ messages, maxTokens: 20 });
  const tools = [{ name: "atlas", inputSchema: { type: "object" } }];
  const sampleWithTools = inputRequired.createMessage({ messages, maxTokens: 20, tools });
  ask("ask_name", NAME_QUESTION, ({ content }) => `Hello, ${content.name}`);
  ask("ask_visit", visit, ({ action }) => action);
  ask("ask_model", sample, ({ model, content }) => `${model}: ${content.text}`);
  ask("ask_agent", sampleWithTools, ({ content }) => `${content.name}: ${content.input.query}`);
  ask("ask_roots", inputRequired.listRoots(), ({ roots }) => roots.map(({ uri }) => uri).join(" "));
}

/** @type {(server: McpServer, tasks: TasksExtension) => void} */
function addTaskTools(server, tasks) {
  server.registerTool("report", { inputSchema: z.object({ topic: z.string() }) }, async ({ topic }, context) => {
    const created = await tasks.create(context);
    const task = taskStore.handle(created.taskId);
    task
      .requireInput({ answer: NAME_QUESTION })
      .then(({ answer }) => task.complete(textResult(`Report on ${topic} for ${answer.content.name}`)))
      .catch(({ message }) => task.signal.aborted || task.fail({ code: -32603, message }));
    return created;
  });

  server.registerTool("hang_task", {}, async (context) => {
    const created = await tasks.create(context);
    taskStore.handle(created.taskId).signal.addEventListener("abort", () => cancellations++);
    return created;
  });
}

/** @param {McpServer} server */
function addResourcesAndPrompts(server) {
  const plain = { mimeType: "text/plain" };
  const binary = { mimeType: "application/octet-stream" };
  server.registerResource("greeting", GREETING_URI, plain, ({ href }) => ({
    contents: [{ uri: href, ...plain, text: "Grüße, 世界" }],
  }));
  server.registerResource("binary", "note://bytes", binary, ({ href }) => ({
    contents: [{ uri: href, ...binary, blob: BYTES }],
  }));
  server.registerResource("user", new ResourceTemplate("note://users/{name}", {}), plain, ({ href }, { name }) => ({
    contents: [{ uri: href, ...plain, text: `Notes on ${name}` }],
  }));

  const name = completable(z.string(), (prefix) => ["Ada", "Alan", "Grace"].filter((name) => name.startsWith(prefix)));
  server.registerPrompt("greet", { argsSchema: z.object({ name }) }, ({ name }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Say hello to ${name}.` } }],
  }));
}

/** @returns {McpServer} */
function buildServer() {
  const tasks = new TasksExtension(taskStore, { defaultPollIntervalMs: 50 });
  const server = new McpServer(
    { name: "typescript", version: "1.0.0" },
    { instructions: "For tests.", capabilities: { logging: {}, resources: { subscribe: true } }, extensions: [tasks] },
  );
  addPlainTools(server);
  addNotifyingTools(server);
  addAskingTools(server);
  addTaskTools(server, tasks);
  addResourcesAndPrompts(server);
  return server;
}

if (mode === "stdio") {
  serveStdio(buildServer);
} else if (mode === "http" || mode === "modern") {
  const options = { fetch: (request) => handler.fetch(request), hostname: "127.0.0.1", port: Number(port) };
  serve(options, ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`));
} else {
  throw new Error(`this server has no mode named ${mode}`);
}
