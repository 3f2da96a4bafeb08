import assert from "node:assert/strict";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import {
  imageMessage,
  longLog,
  mockServer,
  newClient,
  png,
} from "./fixture.js";

const exchange = (id, content, name = "build") => [
  { role: "assistant", content: [{ type: "tool_use", id, name, input: {} }] },
  {
    role: "user",
    content: [{ type: "tool_result", tool_use_id: id, content }],
  },
];
const locatorIn = (value) =>
  JSON.stringify(value).match(/spill:\/\/[\w.-]+\/[0-9a-f]{64}/)[0];
const photo = (side) => imageMessage(png(side, side).toString("base64"));
const readText = async (pannier, item) =>
  Buffer.from(await pannier.read(item)).toString();

test("stow keeps the results that it is told to", async () => {
  const pannier = newClient();
  const short = exchange("c", longLog.slice(0, 9000));
  const history = [
    ...exchange("a", longLog, "read"),
    ...exchange("b", longLog),
    ...short,
  ];
  const options = { keepTools: ["other", "read"], keepCalls: ["b"] };
  assert.deepEqual(await pannier.stow(history, options), history);
  assert.ok(locatorIn(await pannier.stow(short, { threshold: 8000 })));
});

test("a result that is cut is found by a search of the session", async () => {
  const changes = [];
  const pannier = newClient({ onChange: (change) => changes.push(change) });
  const output = (n) => `finding ${n};\n${longLog.slice(0, 3000)}`;
  const history = [{ role: "user", content: "Go." }];
  for (let n = 0; n < 40; n++) history.push(...exchange(`call${n}`, output(n)));
  const sent = await pannier.restore(history, {
    preset: "anthropic",
    resultTokens: 5000,
  });
  assert.ok(changes.some(({ action }) => action === "cut"));
  assert.deepEqual(sent.slice(-20), history.slice(-20));
  assert.ok(changes.find(({ action }) => action === "counted").tokens > 5000);
  assert.equal(await readText(pannier, locatorIn(sent[2])), output(0));
  const found = await pannier.callTool("grep_spill", { pattern: "finding 3;" });
  assert.match(found.content[0].text, /finding 3;/);
});

test("a plain restore can go on past what is gone", async () => {
  const changes = [];
  const pannier = newClient({ onChange: (change) => changes.push(change) });
  const stowed = await pannier.stow([photo(5), photo(6)]);
  await pannier.erase(changes[0].id);
  assert.deepEqual(
    await pannier.restore(stowed, undefined, { allowMissing: true }),
    [stowed[0], photo(6)],
  );
  assert.deepEqual(
    [changes.at(-1).action, changes.at(-1).id],
    ["missing", changes[0].id],
  );
});

test("a parent adopts what its sub-agent hands back", async () => {
  const parent = newClient();
  const child = parent.forSession("child");
  const answer = await child.stow([photo(5), ...exchange("a", longLog)]);
  await assert.rejects(parent.adopt(answer), { code: "SPILL_FORBIDDEN" });
  assert.deepEqual(await parent.adopt(answer, { sources: ["child"] }), {
    attachments: 1,
    spills: 1,
    gone: [],
  });

  await child.eraseSession();
  assert.deepEqual([await child.attachments(), await child.spills()], [[], []]);
  assert.deepEqual((await parent.restore(answer))[0], photo(5));
  assert.equal(await readText(parent, locatorIn(answer)), longLog);
  const [[attachment], [spill]] = [
    await parent.attachments(),
    await parent.spills(),
  ];
  assert.deepEqual(Buffer.from(await parent.read(attachment.item)), png(5, 5));
  assert.equal(await readText(parent, spill.item), longLog);
});

test("many links are signed at once", async () => {
  const pannier = newClient();
  const images = [png(5, 5), png(6, 6)];
  const links = await pannier.links(
    (await pannier.attach(images)).map(({ id }) => id),
  );
  for (const [i, { url }] of links.entries())
    assert.deepEqual(await buffer((await fetch(url)).body), images[i]);
});

test("an export is a ZIP file of the session's content, or the tenant's", async () => {
  const pannier = newClient();
  await pannier.attach([png(5, 5)]);
  await pannier.forSession("other").offload(longLog);
  const endings = async (stream) => [
    ...new Set(
      (await buffer(await stream))
        .toString("latin1")
        .match(/\.(png|txt|json)/g),
    ),
  ];
  assert.deepEqual(await endings(pannier.export()), [".png", ".json"]);
  assert.deepEqual(await endings(pannier.exportTenant()), [
    ".png",
    ".txt",
    ".json",
  ]);
});

test("an export outlasts the timeout, and fails if it breaks off", async (t) => {
  const { url } = await mockServer(
    t,
    (response) =>
      response.write("PK", () => setTimeout(() => response.end("end"), 1500)),
    (response) =>
      response.write("PK", () => setTimeout(() => response.destroy(), 100)),
  );
  assert.equal(
    String(await buffer(await newClient({ url, timeoutMs: 1000 }).export())),
    "PKend",
  );
  await assert.rejects(newClient({ url }).export().then(buffer));
});
