// integration/clients/typescript_test.go runs these tests. It starts a service and the
// stand-in model, names them in the environment, and puts pannier on the PATH.

import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { crc32, deflateSync } from "node:zlib";
import { Pannier } from "pannier";

/** Returns a client of the real service, in a tenant of its own. */
export function newClient(options) {
  return new Pannier("thread:1", {
    tenant: `user|${crypto.randomUUID()}`,
    onChange() {},
    ...options,
  });
}

export const longLog =
  "compiling…\n".repeat(20_000) +
  "main.c:7: error: expected ;\n" +
  "linking\n".repeat(20_000);

/** Returns a black PNG. It is not compressed, so that its size follows from its area. */
export function png(width, height) {
  const uint32 = (n) => Buffer.from(n.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, ...parts) => {
    const data = Buffer.concat([Buffer.from(type), ...parts]);
    return Buffer.concat([uint32(data.length - 4), data, uint32(crc32(data))]);
  };
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", uint32(width), uint32(height), Buffer.from([8, 0, 0, 0, 0])),
    chunk(
      "IDAT",
      deflateSync(Buffer.alloc((width + 1) * height), { level: 0 }),
    ),
    chunk("IEND"),
  ]);
}

/** Returns a user's message in Anthropic's format. */
export function imageMessage(data) {
  return {
    role: "user",
    content: [
      {
        type: "image",
        source: { type: "base64", media_type: "image/png", data },
      },
    ],
  };
}

/** Starts a server that records requests, and answers each with the next handler or else the last. */
export async function mockServer(t, ...handlers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).then(String, () => undefined);
    requests.push({
      url: request.url,
      headers: request.headers,
      body,
      at: performance.now(),
    });
    (handlers[requests.length - 1] ?? handlers.at(-1))(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

export function reply(status, body, headers) {
  return (response) =>
    response
      .writeHead(status, headers)
      .end(typeof body === "string" ? body : JSON.stringify(body));
}

/** Returns a fetch that passes calls on, and lists their arguments in its `calls`. */
export function recordingFetch() {
  const record = (url, init) => {
    record.calls.push({ url: String(url), ...init });
    return fetch(url, init);
  };
  record.calls = [];
  return record;
}
