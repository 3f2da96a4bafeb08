import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { test } from "node:test";
import { mintToken } from "pannier";
import { longLog, newClient, png } from "./fixture.js";

const readText = async (pannier, item) =>
  new TextDecoder().decode(await pannier.read(item));

test("output is offloaded from every kind of source", async () => {
  const pannier = newClient();
  const bytes = Buffer.from(longLog);
  const blob = new Blob([bytes]);
  const halves = (whole) => [whole.slice(0, 10), whole.slice(10)];
  for (const source of [
    longLog,
    bytes,
    blob,
    blob.stream(),
    Readable.from(halves(bytes)),
    Readable.from(halves(longLog)),
  ]) {
    const { locator, preview, lines } = await pannier.offload(source);
    assert.ok(preview.includes(locator));
    assert.equal(lines, 40_001);
    assert.equal(await readText(pannier, locator), longLog);
  }
});

test("short output is saved only on request", async () => {
  const pannier = newClient();
  assert.deepEqual(await pannier.offload("ok\n"), {
    bytes: 3,
    preview: "ok\n",
  });
  assert.deepEqual(await pannier.offload(Readable.from([])), {
    bytes: 0,
    preview: "",
  });
  const { locator } = await pannier.offload(Uint8Array.of(0xe9), {
    always: true,
    charset: "latin1",
  });
  assert.equal(await readText(pannier, locator), "é");
});

test("a child that exits before the upload begins loses no output", async () => {
  const child = spawn("echo", ["quick"]);
  const exited = once(child, "close");
  const token = (claims) =>
    once(child, "exit").then(() =>
      mintToken(process.env.PANNIER_SECRET, claims),
    );
  assert.equal(
    (await newClient({ token }).offload(child.stdout)).preview,
    "quick\n",
  );
  await exited;
});

test("a source that fails gives its own error, and nothing is stored", async () => {
  const pannier = newClient();
  const failure = new Error("the disk failed");
  async function* source() {
    yield longLog;
    throw failure;
  }
  await assert.rejects(pannier.offload(source()), (error) => error === failure);
  assert.equal((await pannier.usage()).objects, 0);
});

test("a source is closed if its upload is refused", async () => {
  const child = spawn("yes", { stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  await assert.rejects(newClient({ token: "bad" }).offload(child.stdout), {
    name: "PannierError",
  });
  await exited;
});

test("files are attached in order, all or none", async () => {
  const pannier = newClient();
  await assert.rejects(pannier.attach([png(1, 1), png(9, 9).subarray(0, 60)]), {
    code: "ATTACHMENT_INVALID_IMAGE",
    status: 422,
  });
  await assert.rejects(
    pannier.attach([new Blob([png(1, 1)], { type: "image/gif" })]),
    { code: "ATTACHMENT_TYPE_MISMATCH" },
  );
  assert.equal((await pannier.usage()).objects, 0);

  const [first, second] = await pannier.attach([
    new File([png(4, 2)], "café.png"),
    png(2, 4),
  ]);
  assert.deepEqual(
    [first.name, first.mediaType, first.width, second.width],
    ["café.png", "image/png", 4, 2],
  );
  assert.deepEqual(Buffer.from(await pannier.read(first.reference)), png(4, 2));
});

test("a link opens a thumbnail without a token", async () => {
  const pannier = newClient();
  const [{ reference }] = await pannier.attach([png(400, 200)]);
  const { url, expires } = await pannier.link(reference, {
    maxSide: 40,
    ttlSeconds: 7200,
  });
  assert.ok(expires > Date.now() + 3_600_000);
  const [thumbnail] = await pannier.attach([await (await fetch(url)).blob()]);
  assert.equal(thumbnail.width, 40);
});

test("keep takes any number of items, and lists all that failed", async () => {
  const pannier = newClient();
  const [{ reference }] = await pannier.attach([png(1, 1)]);
  const { locator } = await pannier.offload(longLog);
  await pannier.keep(new Set([reference, locator]));

  const [gone, forbidden] = [
    `sha256:${"0".repeat(64)}`,
    `spill://other/${"0".repeat(64)}`,
  ];
  const error = await pannier
    .keep([gone, ...Array(1000).fill(reference), forbidden])
    .catch((e) => e);
  assert.equal(error.code, "SPILL_FORBIDDEN");
  assert.deepEqual(
    error.failures.map(({ item }) => item),
    [gone, forbidden],
  );
});

test("an item, a session and a tenant are erased", async () => {
  const pannier = newClient();
  const [{ id }] = await pannier.attach([png(1, 1)]);
  await pannier.attach([png(2, 2)], { shared: true });
  const { locator } = await pannier.offload(longLog);
  await pannier.offload(longLog + "more");
  for (const [erase, left] of [
    [() => pannier.erase(id), [1, 2]],
    [() => pannier.erase(locator), [1, 1]],
    [() => pannier.eraseSession(), [1, 0]],
    [() => pannier.eraseTenant(), [0, 0]],
  ]) {
    assert.equal((await erase()).objects, 1);
    const { attachments, spills } = await pannier.usage();
    assert.deepEqual([attachments.objects, spills.objects], left);
  }
});

test("what is not an item never becomes a path", async () => {
  const pannier = newClient({ fetch: () => assert.fail("a request was sent") });
  const hex = "0".repeat(64);
  for (const item of [
    "spill://session",
    "spill://a/..",
    `spill://../${hex}`,
    `spill://a/${hex}\n`,
  ]) {
    await assert.rejects(pannier.erase(item), { code: "SPILL_BAD_LOCATOR" });
  }
  for (const item of ["", "../tenants/default", `sha256:${hex}/..`]) {
    await assert.rejects(pannier.erase(item), { code: "ATTACHMENT_BAD_REF" });
  }
});

test("the model's tools are listed and called", async () => {
  const pannier = newClient();
  const { locator } = await pannier.offload(longLog);
  assert.ok((await pannier.tools()).some(({ name }) => name === "grep_spill"));
  assert.notDeepEqual(
    await pannier.tools({ strict: true }),
    await pannier.tools(),
  );
  const input = { locator, pattern: "error:" };
  for (const form of [input, JSON.stringify(input)]) {
    assert.match(
      (await pannier.callTool("grep_spill", form)).content[0].text,
      /main\.c:7/,
    );
  }
  const { isError, code } = await pannier.callTool("grep_spill", {
    ...input,
    locator: "x",
  });
  assert.deepEqual([isError, code], [true, "SPILL_BAD_LOCATOR"]);
});
