// Uses a server through the official client, and prints what it saw as JSON. The
// client checks every message, and each result against its tool's outputSchema.
//
// Usage: node client.mjs SCENARIO COMMAND [ARG...]
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const [scenario, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "test", version: "1" },
  { capabilities: { sampling: {}, elicitation: {}, roots: {} } },
);
const faults = [];
client.onerror = (error) => faults.push(String(error));
const call = (name, input = {}) =>
  client.callTool({ name, arguments: input }, undefined, { timeout: 300_000 });
const next = (schema) =>
  new Promise((resolve) => client.setNotificationHandler(schema, resolve));

client.setRequestHandler(types.CreateMessageRequestSchema, ({ params }) => ({
  model: "none",
  role: "assistant",
  content: { type: "text", text: `heard ${params.messages[0].content.text}` },
}));
client.setRequestHandler(types.ElicitRequestSchema, () => ({
  action: "decline",
}));
client.setRequestHandler(types.ListRootsRequestSchema, () => ({
  roots: [{ uri: `file://${process.cwd()}`, name: "here" }],
}));

// Each scenario returns what must be the same with and without the wrapper, and what may differ.
const scenarios = {
  async everything() {
    const resources = await client.listResources();
    const { uri } = resources.resources[0];
    const progress = [];
    client.setNotificationHandler(
      types.ProgressNotificationSchema,
      ({ params }) => progress.push(params),
    );
    await client.callTool({
      name: "trigger-long-running-operation",
      arguments: { duration: 0.3, steps: 3 },
      _meta: { progressToken: "p" },
    });

    // Other calls are answered while this one runs, and then it is cancelled.
    const cancel = new AbortController();
    const slow = client
      .callTool(
        {
          name: "trigger-long-running-operation",
          arguments: { duration: 600, steps: 1 },
        },
        undefined,
        { signal: cancel.signal },
      )
      .catch(String);
    const sums = await Promise.all(
      [1, 2, 3].map((a) => call("get-sum", { a, b: 1 })),
    );
    cancel.abort("enough");

    await client.setLoggingLevel("debug");
    const logged = next(types.LoggingMessageNotificationSchema);
    const updated = next(types.ResourceUpdatedNotificationSchema);
    await client.subscribeResource({ uri });
    await call("toggle-subscriber-updates");
    return {
      same: {
        resources,
        progress,
        sums,
        cancelled: await slow,
        logged: (await logged).method,
        updated: await updated,
        resource: await client.readResource({ uri }),
        templates: await client.listResourceTemplates(),
        prompts: await client.listPrompts(),
        prompt: await client.getPrompt({
          name: "args-prompt",
          arguments: { city: "Oslo" },
        }),
        completion: await client.complete({
          ref: { type: "ref/prompt", name: "completable-prompt" },
          argument: { name: "department", value: "E" },
        }),
        structured: await call("get-structured-content", {
          location: "Chicago",
        }),
        links: await call("get-resource-links", { count: 3 }),
        sampling: await call("trigger-sampling-request", { prompt: "hello" }),
        elicitation: await call("trigger-elicitation-request"),
        roots: await call("get-roots-list"),
        failed: await call("get-sum", { a: "x" }),
        unknown: await client
          .request({ method: "x/unknown" }, types.ResultSchema)
          .catch(String),
      },
      results: {
        long: await call("echo", { message: "word ".repeat(20_000) }),
        image: await call("get-tiny-image"),
      },
    };
  },

  async filesystem() {
    const results = {
      long: await call("read_text_file", { path: "long.log" }),
      image: await call("read_media_file", { path: "wide.png" }),
      broken: await call("read_media_file", { path: "broken.png" }),
    };
    const locator =
      results.long.content[0].text.match(/spill:\/\/\w+\/\w+/)?.[0];
    if (locator) {
      results.found = await call("grep_spill", { locator, pattern: "needle" });
      results.region = await call("view_attachment", {
        id: results.image.content[1].text.match(/sha256:\w+/)[0],
        x: 3000,
      });
    }
    return {
      results,
      same: {
        short: await call("read_text_file", { path: "long.log", head: 3 }),
        folder: await call("list_directory", { path: "." }),
        missing: await call("read_text_file", { path: "missing" }),
      },
    };
  },
};

await client.connect(
  new StdioClientTransport({ command, args, maxBufferSize: 64 << 20 }),
);
try {
  await client.ping(); // by now the server has added the tools that depend on the client's capabilities
  const { tools } = await client.listTools();
  const { same, results } = await scenarios[scenario]();
  same.server = [
    client.getServerVersion(),
    client.getServerCapabilities(),
    client.getInstructions(),
  ];
  console.log(JSON.stringify({ tools, same, results, faults }));
} finally {
  await client.close();
}
