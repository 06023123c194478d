// An MCP server behind npm's oidc-provider, with a person who logs in and consents at once.
// It is CommonJS because only `require` finds packages through NODE_PATH.

const { generateKeyPairSync } = require("node:crypto");
const { once } = require("node:events");
const { createServer } = require("node:http");
const { getRequestListener } = require("@hono/node-server");
const { McpServer, createMcpHandler } = require("@modelcontextprotocol/server");
const { z } = require("zod");

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {import("node:http").ServerResponse} Response */
/** @typedef {import("oidc-provider").default} Provider */

const SCOPE = "notes";
const METADATA_PATH = "/.well-known/oauth-protected-resource/mcp";

/** What has happened, for the tool `counts`. */
const counts = { registrations: 0, logins: 0, refreshes: 0 };
/** @type {{destroy: () => Promise<void>}[]} */
const accessTokens = [];
/** @type {string[]} */
const clientIds = [];

/** @returns {Promise<[import("node:http").Server, string]>} A server on loopback, and its origin. */
async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return [server, `http://127.0.0.1:${server.address().port}`];
}

/** @type {(issuer: string, resource: string) => Promise<Provider>} */
async function buildProvider(issuer, resource) {
  const { default: Provider, errors } = await import(require.resolve("oidc-provider"));
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(issuer, {
    jwks: { keys: [key] },
    cookies: { keys: ["for tests"] },
    scopes: ["openid", "offline_access", SCOPE],
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo(_, indicator) {
          if (indicator !== resource) throw new errors.InvalidTarget();
          return { scope: SCOPE, audience: resource };
        },
      },
    },
  });
  provider.on("access_token.saved", (token) => accessTokens.push(token));
  provider.on("registration_create.success", (_, client) => {
    counts.registrations = clientIds.push(client.clientId);
  });
  provider.on("grant.success", ({ oidc }) => {
    counts[oidc.params.grant_type === "refresh_token" ? "refreshes" : "logins"] += 1;
  });
  return provider;
}

/** @type {(provider: Provider, request: Request, response: Response) => Promise<void>} */
async function consent(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "ada", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, SCOPE);
  const outcome = { login: { accountId: "ada" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, outcome);
}

/** @returns {McpServer} */
function buildServer() {
  const server = new McpServer({ name: "oidc-provider", version: "1.0.0" });
  const textResult = (text) => ({ content: [{ type: "text", text }] });
  server.registerTool("echo", { inputSchema: z.object({ message: z.string() }) }, ({ message }) => textResult(message));
  server.registerTool("counts", {}, () => textResult(Object.values(counts).join(" ")));
  server.registerTool("expire", {}, async () => {
    await Promise.all(accessTokens.splice(0).map((token) => token.destroy()));
    return textResult("done");
  });
  server.registerTool("forget", {}, async () => {
    const { default: Store } = await import(require.resolve("oidc-provider/lib/adapters/memory_adapter.js"));
    await Promise.all(clientIds.map((id) => new Store("Client").destroy(id)));
    return textResult("done");
  });
  return server;
}

async function main() {
  // The provider's notices would come before the URL.
  console.info = console.error;
  const [[authority, issuer], [site, origin]] = await Promise.all([listen(), listen()]);
  const resource = `${origin}/mcp`;
  const provider = await buildProvider(issuer, resource);
  const serveOauth = provider.callback();
  authority.on("request", (request, response) =>
    request.url.startsWith("/interaction/") ? consent(provider, request, response) : serveOauth(request, response),
  );

  const handler = createMcpHandler(buildServer, { legacy: "stateless" });
  const serveMcp = getRequestListener((request) => handler.fetch(request));
  site.on("request", async (request, response) => {
    if (request.url === METADATA_PATH) {
      return response.end(JSON.stringify({ resource, authorization_servers: [issuer], scopes_supported: [SCOPE] }));
    }
    const token = await provider.AccessToken.find(request.headers.authorization?.replace("Bearer ", ""));
    if (token?.aud === resource) return serveMcp(request, response);
    response.writeHead(401, { "WWW-Authenticate": `Bearer resource_metadata="${origin}${METADATA_PATH}"` }).end();
  });
  console.log(resource);
}

main();
