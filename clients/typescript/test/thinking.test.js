// Each conversation here has its system prompt reworded after the first turn, which
// makes the stand-in refuse that turn's thinking.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import Anthropic from "@anthropic-ai/sdk";
import {
  generateText,
  simulateStreamingMiddleware,
  streamText,
  wrapLanguageModel,
} from "ai";
import { restoringFetch } from "pannier";
import { restoringStep } from "pannier/ai-sdk";
import { mockServer, newClient, reply } from "./fixture.js";

const model = "claude-sonnet-5-5";

/** Plays four turns, and returns the provider's statuses, the last request and the client's reports. */
async function converse(turn) {
  const seen = { statuses: [], actions: [] };
  const pannier = newClient({
    onChange: ({ action }) => seen.actions.push(action),
  });
  const send = async (url, init) => {
    const response = await fetch(url, init);
    seen.statuses.push(response.status);
    seen.last = await new Response(init.body).json();
    return response;
  };
  const messages = [];
  for (const system of ["Be brief.", "Be kind.", "Be kind.", "Be kind."]) {
    messages.push({ role: "user", content: "Why?" });
    messages.push(...(await turn({ pannier, send, system, messages })));
  }
  return seen;
}

const throughFetch =
  (thinking) =>
  async ({ pannier, send, system, messages }) => {
    const client = new Anthropic({
      fetch: restoringFetch(pannier, "anthropic", send),
    });
    const { content } = await client.messages.create({
      model,
      max_tokens: 9,
      system,
      thinking,
      messages,
    });
    return [{ role: "assistant", content }];
  };

const throughAdapter =
  (thinking, run = generateText) =>
  async ({ pannier, send, system, messages }) => {
    const provider = createAnthropic({
      baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1`,
      fetch: send,
    });
    const result = await run({
      model: wrapLanguageModel({
        model: provider(model),
        middleware: simulateStreamingMiddleware(),
      }),
      instructions: system,
      messages,
      providerOptions: { anthropic: { thinking } },
      prepareStep: restoringStep(pannier, "anthropic"),
    });
    return result.responseMessages;
  };

const thoughts = ({ messages }) =>
  messages
    .flatMap(({ content }) => content)
    .filter(({ type }) => type === "thinking").length;

for (const [name, through] of Object.entries({
  fetch: throughFetch,
  generateText: throughAdapter,
  streamText: (thinking) => throughAdapter(thinking, streamText),
})) {
  test(`${name} is refused once, and then lets the API drop invalid thinking`, async () => {
    const { statuses, actions, last } = await converse(through(undefined));
    assert.deepEqual(statuses, [200, 400, 200, 200, 200]);
    assert.deepEqual(actions, ["recovered"]);
    assert.equal(thoughts(last), 3);
  });

  test(`${name} leaves thinking out where the API cannot drop it`, async () => {
    const { statuses, last } = await converse(
      through({ type: "between_tools" }),
    );
    assert.deepEqual(statuses, [200, 400, 200, 200, 200]);
    assert.deepEqual(
      [thoughts(last), last.thinking],
      [0, { type: "between_tools" }],
    );
  });
}

test("a host that asks for the error gets it", async () => {
  const asking = throughAdapter({
    blockBinding: { prefixMismatchBehavior: "error" },
  });
  await assert.rejects(converse(asking), /bound to a different/);
  const throughBoth = (turn) =>
    asking({
      ...turn,
      send: restoringFetch(turn.pannier, "anthropic", turn.send),
    });
  await assert.rejects(converse(throughBoth), /bound to a different/);
});

test("Bedrock gets the beta in the body, and Converse gets no thinking", async (t) => {
  const refusal = reply(400, {
    message: "The block is bound to a different conversation.",
  });
  const { url, requests } = await mockServer(
    t,
    refusal,
    reply(200, {}),
    refusal,
    reply(200, {}),
  );
  const post = (route, thinking) =>
    restoringFetch(newClient(), "anthropic-bedrock")(
      `${url}/model/m/${route}`,
      {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({
          messages: [{ role: "assistant", content: [thinking, { text: "a" }] }],
        }),
      },
    );
  await post("invoke", { type: "thinking", signature: "s" });
  await post("converse", { reasoningContent: {} });
  assert.match(
    JSON.parse(requests[1].body).anthropic_beta[0],
    /^thinking-binding/,
  );
  assert.deepEqual(JSON.parse(requests[3].body).messages[0].content, [
    { text: "a" },
  ]);
});
