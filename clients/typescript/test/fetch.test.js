import assert from "node:assert/strict";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { restoringFetch } from "pannier";
import { imageMessage, mockServer, newClient, png, reply } from "./fixture.js";

const json = { "content-type": "application/json" };
const message = imageMessage(png(30, 20).toString("base64"));

test("Anthropic's SDK sends a stowed history, fitted to the model", async () => {
  const pannier = newClient();
  const request = {
    model: "stand-in",
    max_tokens: 100,
    messages: await pannier.stow([imageMessage(png(40, 10_000))]),
  };
  await assert.rejects(
    new Anthropic().messages.create(request),
    /invalid base64/,
  );
  const answer = await new Anthropic({
    fetch: restoringFetch(pannier, "anthropic"),
  }).messages.create(request);
  assert.match(answer.content[0].text, /1 images \(8x2000\)/);
});

test("the provider's credentials never reach Pannier, nor Pannier's the provider", async (t) => {
  const service = await mockServer(t, reply(200, '[]\n{"restored":true}'));
  const provider = await mockServer(t, reply(200, {}));
  const send = restoringFetch(
    newClient({ url: service.url, token: "for-pannier" }),
    "gemini",
  );
  const headers = {
    ...json,
    authorization: "Bearer sk-1",
    "x-api-key": "sk-2",
    cookie: "sk-3",
  };
  await send(`${provider.url}/v1/models/m:generateContent?key=sk-4`, {
    method: "POST",
    headers,
    body: "{}",
  });
  await send(`${provider.url}/oauth/token`, {
    method: "POST",
    headers,
    body: '{"client_secret":"sk-5"}',
  });

  assert.equal(service.requests.length, 1);
  assert.doesNotMatch(JSON.stringify(service.requests), /sk-/);
  assert.doesNotMatch(JSON.stringify(provider.requests), /for-pannier/);
  assert.equal(provider.requests[0].body, '{"restored":true}');
  assert.equal(JSON.stringify(provider.requests[0]).match(/sk-\d/g).length, 4);
});

test("a request is restored in each form that fetch takes", async (t) => {
  const pannier = newClient();
  const provider = await mockServer(t, reply(200, {}));
  const url = `${provider.url}/v1/messages?beta=true`;
  const body = await pannier.stow(JSON.stringify({ messages: [message] }));
  const init = {
    method: "post",
    headers: { ...json, "content-length": body.length },
    body,
  };
  const send = restoringFetch(() => pannier, "anthropic");
  await send(url, init);
  await send(new URL(url), { ...init, body: Buffer.from(body) });
  await send(new Request(url, init));
  assert.deepEqual(
    provider.requests.map(({ body }) => JSON.parse(body)),
    Array(3).fill({ messages: [message] }),
  );
});

test("references are restored however the address is written, and on any route", async () => {
  const pannier = newClient();
  const body = await pannier.stow(JSON.stringify({ messages: [message] }));
  const send = restoringFetch(
    pannier,
    "anthropic",
    async (_, init) => new Response(init.body),
  );
  for (const url of [
    "https://model.test//v1/messages",
    "https://MODEL.test:443/v1//messages/",
    "https://model.test/v1/models/m%3AgenerateContent",
    "https://gateway.test/ask?route=claude",
  ]) {
    const sent = await send(url, { method: "POST", headers: json, body });
    assert.deepEqual(await sent.json(), { messages: [message] }, url);
  }
});

test("a request with no reference is fitted, also with a slash at its end", async (t) => {
  const service = await mockServer(t, reply(200, '[]\n{"fitted":true}'));
  const send = restoringFetch(
    newClient({ url: service.url }),
    "anthropic",
    async (_, init) => new Response(init.body),
  );
  const sent = await send("https://model.test//v1/messages/?beta=true", {
    method: "POST",
    headers: json,
    body: "{}",
  });
  assert.deepEqual(await sent.json(), { fitted: true });
});

test("other JSON arrives whole when its body is a stream", async (t) => {
  const provider = await mockServer(t, reply(200, {}));
  const send = restoringFetch(
    () => assert.fail("Pannier was called"),
    "openai",
  );
  const url = `${provider.url}/v1/embeddings`;
  const init = { method: "POST", headers: json, duplex: "half" };
  await send(new Request(url, { ...init, body: "[1]" }));
  await send(url, { ...init, body: new Blob(["[2]"]).stream() });
  assert.deepEqual(
    provider.requests.map(({ body }) => body),
    ["[1]", "[2]"],
  );
});

test("a streamed response passes through as it arrives", async (t) => {
  let finish;
  const provider = await mockServer(t, (response) => {
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .write("data: 1\n\n");
    finish = () => response.end("data: 2\n\n");
  });
  const send = restoringFetch(newClient(), "openai");
  const response = await send(`${provider.url}/v1/responses`, {
    method: "POST",
    headers: json,
    body: '{"stream":true}',
  });
  let events = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    events += text;
    if (events === "data: 1\n\n") finish();
  }
  assert.equal(events, "data: 1\n\ndata: 2\n\n");
});

test("other requests are passed on as they are", async () => {
  const send = restoringFetch(
    () => assert.fail("Pannier was called"),
    "openai",
    (...args) => args,
  );
  for (const [path, init] of [
    ["/v1/responses", undefined],
    ["/v1/responses", { method: "POST", body: new FormData() }],
    [
      "/v1/embeddings?next=/messages",
      { method: "POST", headers: json, body: "{}" },
    ],
  ]) {
    const passed = await send(path, init);
    assert.ok(passed[0] === path && passed[1] === init);
  }
});

test("nothing is sent if the request is signed, compressed, malformed or cancelled", async () => {
  const send = restoringFetch(newClient(), "bedrock-converse", () =>
    assert.fail("the request was sent"),
  );
  for (const [init, error] of [
    [
      { headers: { ...json, authorization: "AWS4-HMAC-SHA256 x" } },
      { code: "STORE_MISCONFIGURED" },
    ],
    [
      { headers: { ...json, "content-encoding": "gzip" } },
      { code: "STORE_MISCONFIGURED" },
    ],
    [{ body: "{" }, { code: "MESSAGE_INVALID" }],
    [{ signal: AbortSignal.abort() }, { name: "AbortError" }],
  ]) {
    await assert.rejects(
      send("/model/m/converse", {
        method: "POST",
        headers: json,
        body: "{}",
        ...init,
      }),
      error,
    );
  }
});
