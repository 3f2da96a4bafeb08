// Drives an MCP server with the official TypeScript client, for ../mcp_test.go.
//
// Stdin is {"url", "token"} or {"command", "args"}, with "calls". Stdout is what the client saw.

import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { url, token, command, args, calls } = await json(process.stdin);
const transport = url
  ? new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    })
  : new StdioClientTransport({ command, args, env: process.env });

// Anything on the server's stdout that is not protocol ends up here.
const faults = [];
const client = new Client({ name: "pannier-test", version: "1" });
client.onerror = (error) => faults.push(String(error));
await client.connect(transport);

const { tools } = await client.listTools();
const results = [];
for (const call of calls) results.push(await client.callTool(call));
console.log(
  JSON.stringify({
    server: client.getServerVersion().name,
    tools,
    results,
    faults,
  }),
);
await client.close();
