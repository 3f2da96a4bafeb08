import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { mintToken, namespace, Pannier, tenant } from "pannier";
import { longLog, newClient, png, recordingFetch } from "./fixture.js";

const secret = process.env.PANNIER_SECRET;

test("ids map as the shared vectors say", async () => {
  const { vectors } = JSON.parse(
    readFileSync(new URL("../../../testdata/ids.json", import.meta.url)),
  );
  assert.ok(vectors.length > 20);
  for (const { id, ...want } of vectors.filter(({ id }) => id)) {
    assert.deepEqual(
      { tenant: await tenant(id), namespace: await namespace(id) },
      want,
      id,
    );
  }
});

test("an id that is given and empty is refused at once", async () => {
  const pannier = newClient();
  for (const id of [undefined, null, "", 7]) {
    for (const make of [
      () => new Pannier(id),
      () => new Pannier("s", { tenant: id }),
      () => new Pannier("s", { tenant: id, token: "a.b.c" }),
      () => new Pannier("s", { ancestors: [id] }),
      () => pannier.forSession(id),
      () => pannier.forSession("s", { tenant: id }),
    ])
      assert.throws(make, /not empty/);
    for (const claims of [{ session: id }, { session: "s", tenant: id }])
      await assert.rejects(mintToken(secret, claims), /not empty/);
    await assert.rejects(tenant(id), /not empty/);
  }
  assert.throws(() => newClient({ token: "" }), /token is empty/);
  await new Pannier("s").forSession("t").usage();
});

test("PANNIER_TENANT never leaves a client in the shared tenant", async (t) => {
  t.after(() => delete process.env.PANNIER_TENANT);
  const token = await mintToken(secret, { session: "s", tenant: "acme" });
  for (const value of ["", "acme"]) {
    process.env.PANNIER_TENANT = value;
    assert.throws(() => new Pannier("s"), /PANNIER_TENANT/);
    await new Pannier("s", { token }).usage();
    await newClient().forSession("t").usage();
  }
  process.env.PANNIER_TENANT = "default";
  await new Pannier("s").usage();
});

test("a token of another tenant than the client's is refused", async () => {
  const token = await mintToken(secret, { session: "s", tenant: "Acme" });
  await new Pannier("s", { token, tenant: "Acme" }).usage();
  await assert.rejects(
    new Pannier("s", { token, tenant: "other" }).usage(),
    /not for "other"/,
  );
});

test("a minted token has only the right that its request needs", async () => {
  const fetch = recordingFetch();
  const pannier = newClient({ fetch, secret: ` ${secret}\n` });
  await pannier.usage();
  await pannier.offload("a");
  await pannier.eraseSession();
  const rights = fetch.calls.map(
    ({ headers }) =>
      JSON.parse(
        Buffer.from(headers.get("authorization").split(".")[1], "base64url"),
      ).rights,
  );
  assert.deepEqual(rights, [["read"], ["write"], ["erase"]]);
});

test("a supplied token is used in place of the secret", async () => {
  const reader = new Pannier("s", {
    token: await mintToken(secret, { session: "s", rights: ["read"] }),
  });
  await reader.tools();
  await assert.rejects(reader.offload("a"), { code: "FORBIDDEN", status: 403 });
  assert.throws(() => reader.forSession("other"), /one session/);

  const expired = await mintToken(secret, { session: "s", ttlSeconds: -1 });
  await assert.rejects(new Pannier("s", { token: expired }).usage(), {
    code: "UNAUTHORIZED",
  });
});

test("a token function is asked for each request's claims", async () => {
  const asked = [];
  const token = (claims) => (asked.push(claims), mintToken(secret, claims));
  await newClient({ token, tenant: "Acme" })
    .forSession("b", { ancestors: ["a"] })
    .usage();
  assert.deepEqual(asked, [
    { session: "b", tenant: "Acme", ancestors: ["a"], rights: ["read"] },
  ]);
});

test("bad settings are refused at once", () => {
  assert.throws(() => newClient({ url: "localhost:8080" }), /url must be/);
  assert.throws(() => newClient({ secret: "" }), /secret or a token/);
});

test("a session reads its own spills and its ancestors', in its own tenant", async () => {
  const parent = newClient();
  const { locator } = await parent.offload(longLog);
  const [{ id }] = await parent.attach([png(3, 3)]);
  const child = parent.forSession("child", { ancestors: ["thread:1"] });
  assert.equal((await child.read(locator)).length, Buffer.byteLength(longLog));
  await assert.rejects(child.forSession("stranger").read(locator), {
    code: "SPILL_FORBIDDEN",
  });
  await assert.rejects(
    parent.forSession("thread:1", { tenant: "other" }).read(id),
    { code: "ATTACHMENT_NOT_FOUND" },
  );
});
