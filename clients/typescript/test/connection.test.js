import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { describe, test } from "node:test";
import { restoringFetch } from "pannier";
import { mockServer, newClient, reply } from "./fixture.js";

const ok = reply(200, { bytes: 2 });
const busy = (retryAfter) =>
  reply(
    503,
    { code: "OVERLOADED", detail: "busy", preview: "the start" },
    { "retry-after": retryAfter },
  );
const silent = () => {};

describe("a connection", { concurrency: true }, () => {
  for (const [name, failure] of Object.entries({
    "a busy service": busy("0"),
    "a proxy's 429": reply(429, "slow down"),
    "a proxy's 502": reply(502, "<html>"),
    "a proxy's 503": reply(503, "<html>"),
    "a proxy's 504": reply(504, "null"),
    "a broken connection": (response) => response.destroy(),
    "half a reply": (response) => response.write("{", () => response.destroy()),
  })) {
    test(`sends the same body again after ${name}`, async (t) => {
      const { url, requests } = await mockServer(t, failure, ok);
      assert.deepEqual(await newClient({ url }).offload(new Blob(["hi"])), {
        bytes: 2,
      });
      assert.deepEqual(
        requests.map(({ body }) => body),
        ["hi", "hi"],
      );
    });
  }

  for (const [name, failure, code] of [
    ["a refusal", reply(403, { code: "FORBIDDEN", detail: "no" }), "FORBIDDEN"],
    [
      "the service's own 502",
      reply(502, { code: "STORE_DENIED", detail: "no" }),
      "STORE_DENIED",
    ],
    [
      "an outage of the store",
      reply(503, { code: "STORE_UNAVAILABLE", detail: "down" }),
      "STORE_UNAVAILABLE",
    ],
    ["a Retry-After of over a minute", busy("61"), "OVERLOADED"],
    [
      "a Retry-After of a distant date",
      busy("Fri, 01 Jan 2100 00:00:00 GMT"),
      "OVERLOADED",
    ],
    ["another server's page", reply(200, "<html>"), "BAD_REPLY"],
    ["a redirect", reply(307, "", { location: "/elsewhere" }), "BAD_REPLY"],
  ]) {
    test(`gives up at once after ${name}`, async (t) => {
      const { url, requests } = await mockServer(t, failure, ok);
      await assert.rejects(newClient({ url }).stow({}), { code });
      assert.equal(requests.length, 1);
    });
  }

  test("does not take a login page for an item's bytes", async (t) => {
    const { url } = await mockServer(
      t,
      reply(200, "<html>", { "content-type": "text/html" }),
    );
    await assert.rejects(newClient({ url }).read(`sha256:${"0".repeat(64)}`), {
      code: "BAD_REPLY",
    });
  });

  test("waits for as long as Retry-After says", async (t) => {
    const { url, requests } = await mockServer(t, busy("1"), ok);
    await newClient({ url }).usage();
    assert.ok(requests[1].at - requests[0].at >= 1000);
  });

  test("stops after its retries, with the last error", async (t) => {
    const { url, requests } = await mockServer(t, reply(502, ""), busy("0"));
    await assert.rejects(newClient({ url, retries: 2 }).offload("hi"), {
      code: "OVERLOADED",
      status: 503,
      preview: "the start",
    });
    assert.equal(requests.length, 3);
  });

  test("does not send a stream twice", async (t) => {
    const { url } = await mockServer(t, busy("0"), ok);
    await assert.rejects(newClient({ url }).offload(Readable.from(["hi"])), {
      code: "OVERLOADED",
    });
  });

  test("times out, before the reply or within it", async (t) => {
    for (const stall of [silent, (response) => response.write("{")]) {
      const { url } = await mockServer(t, stall);
      await assert.rejects(newClient({ url, timeoutMs: 100 }).usage(), {
        code: "UNREACHABLE",
        detail: /within 100 ms/,
      });
    }
  });

  test("gives a stream no timeout", async (t) => {
    const { url } = await mockServer(t, (response) =>
      setTimeout(ok, 100, response),
    );
    assert.deepEqual(
      await newClient({ url, timeoutMs: 1 }).offload(Readable.from(["hi"])),
      { bytes: 2 },
    );
  });

  test(
    "is cancelled during a request, and during a pause",
    { timeout: 50_000 },
    async (t) => {
      for (const answer of [silent, busy("60")]) {
        const controller = new AbortController();
        const { url, requests } = await mockServer(t, (response) => {
          answer(response);
          setTimeout(() => controller.abort(), 200);
        });
        await assert.rejects(
          newClient({ url }).usage({ signal: controller.signal }),
          (error) => error === controller.signal.reason,
        );
        assert.equal(requests.length, 1);
      }
    },
  );

  test("passes on a trace context that is well formed", async (t) => {
    const { url, requests } = await mockServer(t, reply(200, "[]\n{}"));
    const trace = (digit) => `00-${digit.repeat(32)}-${digit.repeat(16)}-01`;
    const pannier = newClient({ url, traceparent: () => trace("1") });
    await pannier.stow({});
    await pannier.forSession("s", { traceparent: trace("2") }).stow({});
    await pannier.stow({}, { traceparent: trace("3") });
    await restoringFetch(
      pannier,
      "openai",
      () => new Response(),
    )("/responses", {
      method: "POST",
      headers: { "content-type": "application/json", traceparent: trace("4") },
      body: "{}",
    });
    await pannier.stow({}, { traceparent: "no\ntrace" });
    assert.deepEqual(
      requests.map(({ headers }) => headers.traceparent),
      [...[..."1234"].map(trace), undefined],
    );
  });

  test("keeps the path of the service's address", async (t) => {
    const { url, requests } = await mockServer(t, ok);
    await newClient({ url: `${url}/pannier/` }).usage();
    assert.equal(requests[0].url, "/pannier/v1/usage");
  });
});
