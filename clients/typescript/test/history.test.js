import assert from "node:assert/strict";
import { test } from "node:test";
import { imageMessage, longLog, newClient, png } from "./fixture.js";

const photo = png(300, 200);
const message = imageMessage(photo.toString("base64"));

test("a value, text and bytes each come back in their own form", async () => {
  const pannier = newClient();
  const text = `{"n": 12345678901234567890,\n "m": ${JSON.stringify(message)}, "é": 1.0}\n`;
  for (const document of [
    message,
    [message],
    text,
    new TextEncoder().encode(text),
  ]) {
    const stowed = await pannier.stow(document);
    assert.equal(stowed.constructor, document.constructor);
    assert.ok(JSON.stringify(stowed).length < 5000);
    assert.deepEqual(await pannier.restore(stowed), document);
  }
});

test("bytes inside a value are stowed as the file that they are", async () => {
  const pannier = newClient();
  const padded = new Uint8Array([1, ...photo, 2]);
  for (const data of [
    photo,
    padded.subarray(1, -1),
    padded.slice(1, -1).buffer,
  ]) {
    assert.deepEqual(
      await pannier.restore(await pannier.stow(imageMessage(data))),
      message,
    );
  }
});

test("a value is written as JSON.stringify writes it, but for its bytes", async () => {
  const value = JSON.parse('{"__proto__": {"a": [1, null]}}');
  value.others = [new Date(0), new URL("a:b"), undefined, { gone: undefined }];
  const plain = JSON.parse(JSON.stringify(value));
  value.inner = { toJSON: () => ({ bytes: Uint8Array.of(1, 2, 3) }) };
  const stowed = await newClient().stow(value);
  assert.deepEqual(stowed, { ...plain, inner: { bytes: "AQID" } });
});

test("an attachment's reference is the one that stow writes", async () => {
  const pannier = newClient();
  const [{ reference }] = await pannier.attach([photo]);
  assert.deepEqual(await pannier.stow(message), imageMessage(reference));
});

test("a tool's long result becomes a notice, unless text is kept", async () => {
  const pannier = newClient();
  const result = { role: "tool", tool_call_id: "a", content: longLog };
  assert.match((await pannier.stow(result)).content, /spill:\/\/sha256-/);
  assert.deepEqual(await pannier.stow(result, { keepText: true }), result);
});

test("a restore fits to a profile, and changes are reported", async () => {
  const changes = [];
  const pannier = newClient({ onChange: (change) => changes.push(change) });
  const fitted = await pannier.restore(await pannier.stow([message]), {
    preset: "anthropic",
    maxSide: 150,
  });
  const [{ width, height }] = await pannier.attach([
    Buffer.from(fitted[0].content[0].source.data, "base64"),
  ]);
  assert.deepEqual([width, height], [150, 100]);
  assert.deepEqual(
    changes.map(({ action, path }) => `${action} ${path}`),
    ["stowed /0/content/0", "converted /0/content/0"],
  );
});

test("by default, a text that lost characters is logged", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const data = Buffer.from("café", "latin1").toString("base64");
  const source = { type: "base64", media_type: "text/plain", data };
  await newClient({ onChange: undefined }).restore(
    [{ role: "user", content: [{ type: "document", source }] }],
    "anthropic",
  );
  assert.match(warn.mock.calls[0].arguments[0], /characters were lost/);
});

test("by default, only a loss is logged", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const pannier = newClient({ onChange: undefined });
  const stowed = await pannier.stow([message]);
  assert.equal(warn.mock.callCount(), 0);
  await pannier.eraseTenant();
  assert.equal(
    (await pannier.restore(stowed, "anthropic"))[0].content[0].type,
    "text",
  );
  assert.match(warn.mock.calls[0].arguments[0], /\/0\/content\/0: noted/);
  await assert.rejects(pannier.restore(stowed), {
    name: "PannierError",
    code: "ATTACHMENT_NOT_FOUND",
    status: 404,
  });
});

test("malformed JSON is a coded error", async () => {
  await assert.rejects(newClient().stow('{"a":'), { code: "MESSAGE_INVALID" });
});
