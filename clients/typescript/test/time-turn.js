// Times a turn for BenchmarkTurn in integration/clients, which says what it measures.
// Its first argument is "fetch" for the restoring fetch, or "ai-sdk" for the adapter.
// With "ai-sdk-log", both hosts first parse their history, as if they had read it from a log.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText } from "ai";
import { Pannier, restoringFetch } from "pannier";
import { restoringStep } from "pannier/ai-sdk";

const [way, file, rounds] = process.argv.slice(2);
const request = JSON.parse(readFileSync(file));
const pannier = new Pannier("timed");
const sizes = new Set();

/** Stands for a fetch, which must have a body as bytes before it can send it. */
async function provider(_url, { body }) {
  sizes.add((typeof body === "string" ? Buffer.from(body) : body).length);
  const usage = { input_tokens: 1, output_tokens: 1 };
  return Response.json({
    type: "message",
    content: [],
    stop_reason: "end_turn",
    usage,
  });
}

function post(send, messages) {
  return send("http://127.0.0.1/v1/messages", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ ...request, messages }),
  });
}

function generate(prepareStep, messages) {
  const model = createAnthropic({
    fetch: provider,
    apiKey: "unused",
    baseURL: "http://127.0.0.1/v1",
  })(request.model);
  return generateText({ model, messages, prepareStep });
}

function forAiSdk({ role, content }) {
  if (typeof content === "string") return { role, content };
  const [{ id, tool_use_id, content: [{ text, source } = {}] = [] }] = content;
  const ids = { toolCallId: id ?? tool_use_id, toolName: "browser" };
  if (id) return { role, content: [{ type: "tool-call", ...ids, input: {} }] };
  const value = source
    ? {
        type: "file",
        mediaType: "image/png",
        data: { type: "data", data: source.data },
      }
    : { type: "text", text };
  const output = { type: "content", value: [value] };
  return { role: "tool", content: [{ type: "tool-result", ...ids, output }] };
}

const [messages, withPannier, without] =
  way === "fetch"
    ? [
        request.messages,
        (stowed) =>
          post(restoringFetch(pannier, "anthropic", provider), stowed),
        (whole) => post(provider, whole),
      ]
    : [
        request.messages.map(forAiSdk),
        (stowed) => generate(restoringStep(pannier, "anthropic"), stowed),
        (whole) => generate(undefined, whole),
      ];

/** Returns a function that gives a host its history at the start of a turn. */
function kept(history) {
  if (way !== "ai-sdk-log") return () => history;
  const log = Buffer.from(JSON.stringify(history));
  return () => JSON.parse(log.toString());
}

const [earlier, newest] = [messages.slice(0, -1), messages.at(-1)];
const [stowed, whole] = [kept(await pannier.stow(earlier)), kept(earlier)];
const works = [
  async () => withPannier([...stowed(), await pannier.stow(newest)]),
  () => without([...whole(), newest]),
];
const times = [[], []];
for (let round = 0; round <= rounds; round++) {
  for (const [i, work] of works.entries()) {
    const start = performance.now();
    await work();
    if (round > 0) times[i].push(performance.now() - start);
  }
}
assert.equal(sizes.size, 1, "the two requests differ");
console.log(...times.map((all) => all.sort((a, b) => a - b)[all.length >> 1]));
