import assert from "node:assert/strict";
import { test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import {
  convertToModelMessages,
  generateText,
  isStepCount,
  simulateStreamingMiddleware,
  streamText,
  tool,
  ToolLoopAgent,
  wrapLanguageModel,
} from "ai";
import { pannierTools, restoringStep } from "pannier/ai-sdk";
import { z } from "zod";
import { longLog, newClient, png, recordingFetch } from "./fixture.js";

const anthropic = createAnthropic({
  baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1`,
});
const claude = anthropic("claude-sonnet-4-5");
const file = (data) => ({ type: "file", mediaType: "image/png", data });
const ask = (...parts) => [
  { role: "user", content: [{ type: "text", text: "Why?" }, ...parts] },
];
const throughLog = (value) => JSON.parse(JSON.stringify(value));

async function settings(pannier, profile, model) {
  const tools = {
    ...(await pannierTools(pannier)),
    build: tool({ inputSchema: z.object({}), execute: () => longLog }),
    screenshot: tool({
      inputSchema: z.object({}),
      execute: () => png(40, 10_000),
      toModelOutput: ({ output }) => ({
        type: "content",
        value: [file({ type: "data", data: output })],
      }),
    }),
  };
  return {
    model,
    tools,
    prepareStep: restoringStep(pannier, profile),
    stopWhen: isStepCount(9),
  };
}

const streaming = wrapLanguageModel({
  model: claude,
  middleware: simulateStreamingMiddleware(),
});
const agent = ({ messages, ...rest }) =>
  new ToolLoopAgent(rest).generate({ messages });

for (const [name, run, profile, model, size] of [
  ["generateText on Anthropic", generateText, "anthropic", claude, "8x2000"],
  [
    "generateText on OpenAI",
    generateText,
    "openai",
    openai("gpt-5"),
    "40x10000",
  ],
  ["streamText", streamText, "anthropic", streaming, "8x2000"],
  ["an agent", agent, "anthropic", claude, "8x2000"],
]) {
  test(`${name} runs tools, and resumes from a stowed history`, async () => {
    const fetch = recordingFetch();
    const pannier = newClient({ fetch });
    const answer = `I see 2 images (30x20, ${size}). The build failed with: main.c:7: error: expected ;`;
    const messages = ask(file(png(30, 20)));
    const first = await run({
      ...(await settings(pannier, profile, model)),
      messages,
    });
    assert.equal(await first.text, answer);

    // In four steps, the two images and the log were each sent to the service once.
    const sent = fetch.calls.map(({ body }) => body).join("");
    assert.equal(sent.match(/iVBORw0KGgo/g).length, 2);
    assert.equal(Math.floor(sent.match(/linking/g).length / 20_000), 1);

    const log = throughLog(
      await pannier.stow([...messages, ...(await first.responseMessages)]),
    );
    assert.ok(JSON.stringify(log).length < 20_000);
    const second = await run({
      ...(await settings(pannier, profile, model)),
      messages: [...log, ...ask()],
    });
    assert.equal(await second.text, answer);
  });
}

test("an image reaches the model in each form that the SDK takes", async () => {
  const pannier = newClient();
  const bytes = png(30, 20);
  const dataUrl = `data:image/png;base64,${bytes.toString("base64")}`;
  const [{ reference }] = await pannier.attach([bytes]);
  const parts = [
    ...[
      bytes,
      new Uint8Array(bytes).buffer,
      bytes.toString("base64"),
      dataUrl,
      new URL(dataUrl),
      reference,
    ].map(file),
    ...[bytes, reference].map((data) => file({ type: "data", data })),
    ...[dataUrl, reference].map((url) =>
      file({ type: "url", url: new URL(url) }),
    ),
    { type: "image", image: reference },
  ];
  const { text } = await generateText({
    model: claude,
    prepareStep: restoringStep(pannier, "anthropic"),
    messages: ask(...parts),
  });
  assert.equal(text.match(/30x20/g).length, parts.length);
});

test("an edit that the host makes between steps is kept", async () => {
  const prepare = restoringStep(newClient(), "anthropic");
  const { messages } = await prepare({ messages: ask(file(png(30, 20))) });
  messages[0].providerOptions = {
    anthropic: { cacheControl: { type: "ephemeral" } },
  };
  assert.deepEqual(await prepare({ messages }), { messages });
  messages[0].content[0].text = "How?";
  assert.deepEqual(await prepare({ messages }), { messages });
});

test("a message that the host copies is not uploaded again", async () => {
  const fetch = recordingFetch();
  const prepare = restoringStep(newClient({ fetch }), "anthropic");
  const { messages } = await prepare({ messages: ask(file(png(30, 20))) });
  await prepare({ messages: messages.map((message) => ({ ...message })) });
  const sent = fetch.calls.map(({ body }) => body).join("");
  assert.equal(sent.match(/iVBORw0KGgo/g).length, 1);
});

test("a result is kept for a program, or by its tool's name", async () => {
  const ids = { toolCallId: "a", toolName: "build" };
  const output = { type: "text", value: longLog };
  for (const [type, keepTools, isKept] of [
    ["code_execution_20260120", [], true],
    ["direct", ["build"], true],
    ["direct", [], false],
  ]) {
    const prepare = restoringStep(
      newClient(),
      { preset: "anthropic", keepTools },
      { keepTools },
    );
    const providerOptions = { anthropic: { caller: { type } } };
    const call = { type: "tool-call", ...ids, input: {}, providerOptions };
    // The call waits for approval, so its result comes in a later step.
    const first = await prepare({
      messages: [...ask(), { role: "assistant", content: [call] }],
    });
    const result = {
      role: "tool",
      content: [{ type: "tool-result", ...ids, output }],
    };
    const { messages } = await prepare({
      messages: [...first.messages, result],
    });
    assert.equal(messages[2].content[0].output.value === longLog, isKept);
  }
});

test("steps that are cut send what a new run would send from the log", async () => {
  const pannier = newClient();
  const profile = { preset: "anthropic", resultTokens: 2000, keepResults: 2 };
  const prepare = restoringStep(pannier, profile);
  const log = ask(file(png(2100, 2)));
  let messages = [...log];
  for (let n = 0; n < 12; n++) {
    const ids = { toolCallId: `call${n}`, toolName: "build" };
    const providerOptions = { anthropic: { signature: `signed${n}` } };
    const output = { type: "text", value: n + longLog.slice(0, 3000) };
    const added = [
      {
        role: "assistant",
        content: [
          { type: "reasoning", text: "", providerOptions },
          { type: "tool-call", ...ids, input: {} },
        ],
      },
      { role: "tool", content: [{ type: "tool-result", ...ids, output }] },
    ];
    log.push(...added);
    ({ messages } = await prepare({ messages: [...messages, ...added] }));
    assert.deepEqual(
      { messages },
      await restoringStep(pannier, profile)({ messages: log }),
    );
  }
  assert.match(JSON.stringify(messages[2]), /spill:\/\/_\//);
  assert.doesNotMatch(JSON.stringify(messages), /signed0/);
});

test("a host's own choice of model is kept", async () => {
  const prepare = restoringStep(newClient(), "anthropic");
  const step = {
    model: "mine",
    ...(await prepare({ model: claude, messages: ask() })),
  };
  assert.equal(step.model, "mine");
});

test("UI messages are stowed, and converted later", async () => {
  const pannier = newClient();
  const url = `data:image/png;base64,${png(30, 20).toString("base64")}`;
  const log = await pannier.stow([
    {
      id: "1",
      role: "user",
      parts: [{ type: "file", mediaType: "image/png", url }],
    },
  ]);
  assert.match(log[0].parts[0].url, /^attachment:/);
  const { text } = await generateText({
    model: claude,
    prepareStep: restoringStep(pannier, "anthropic"),
    messages: await convertToModelMessages(log),
  });
  assert.match(text, /1 images \(30x20\)/);
});

test("an image that has expired becomes a note", async () => {
  const pannier = newClient();
  const messages = await pannier.stow(ask(file(png(30, 20))));
  await pannier.eraseTenant();
  const { text } = await generateText({
    model: claude,
    prepareStep: restoringStep(pannier, "anthropic"),
    messages,
  });
  assert.match(text, /0 images/);
});

test("the tools give the model images, and errors that it can read", async () => {
  const pannier = newClient();
  const [{ id }] = await pannier.attach([png(30, 20)]);
  const { view_attachment: view } = await pannierTools(pannier);
  const call = async (input) =>
    view.toModelOutput({ output: await view.execute(input, {}) });
  assert.equal((await call({ id: "x" })).type, "error-text");

  const ids = { toolCallId: "a", toolName: "view_attachment" };
  const messages = [
    ...ask(),
    {
      role: "assistant",
      content: [{ type: "tool-call", ...ids, input: { id } }],
    },
    {
      role: "tool",
      content: [{ type: "tool-result", ...ids, output: await call({ id }) }],
    },
  ];
  assert.match(
    (await generateText({ model: claude, messages })).text,
    /1 images \(30x20\)/,
  );
});
