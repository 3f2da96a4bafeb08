// Serves a stdio MCP server over Streamable HTTP on loopback, with one process for
// each session. The conformance suite can only reach a server by its URL.
//
// Usage: node bridge.mjs PORT COMMAND [ARG...]
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const [port, command, ...args] = process.argv.slice(2);
const sessions = new Map();

function newSession() {
  const server = new StdioClientTransport({ command, args });
  const client = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => {
      sessions.set(id, client);
      return server.start();
    },
  });
  const open = new Set();
  client.onmessage = (message) => {
    if (message.method && message.id !== undefined) open.add(message.id);
    server.send(message);
  };
  server.onmessage = (message) => {
    // Stdio does not say which request a message belongs to, so the latest is taken.
    const options = message.method
      ? { relatedRequestId: [...open].at(-1) }
      : {};
    if (!message.method) open.delete(message.id);
    client.send(message, options).catch(console.error);
  };
  client.onclose = () => server.close();
  return client;
}

createServer((request, response) => {
  const session =
    sessions.get(request.headers["mcp-session-id"]) ?? newSession();
  session.handleRequest(request, response);
}).listen(port, "127.0.0.1");
