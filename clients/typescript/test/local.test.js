import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { startLocal } from "pannier/local";

const store = mkdtempSync(join(tmpdir(), "pannier-"));
after(() => rmSync(store, { recursive: true }));

test("a private service stops when it is closed, and its store stays", async () => {
  const first = await startLocal("s", {
    store,
    flags: ["--threshold", "5000"],
    retries: 0,
  });
  const { locator } = await first.offload("line\n".repeat(2000));
  await first.close();
  await first.close();
  await assert.rejects(first.usage(), { code: "UNREACHABLE" });

  const second = await startLocal("other", { store });
  assert.equal((await second.forSession("s").read(locator)).length, 10_000);
  await second[Symbol.asyncDispose]();
});

for (const [ending, last, want] of [
  ["has no more to do", "", [0, null]],
  ["is killed", 'process.kill(process.pid, "SIGKILL")', [null, "SIGKILL"]],
]) {
  test(`a private service ends with a host that ${ending}`, async () => {
    const script = `import { startLocal } from "pannier/local";
      await (await startLocal("s", { store: process.argv[1] })).usage(); ${last}`;
    const host = spawn(
      process.execPath,
      ["--input-type=module", "-e", script, store],
      { cwd: import.meta.dirname },
    );
    // The service shares the host's stderr, which closes only when both have ended.
    assert.deepEqual(await once(host, "close"), want);
  });
}

test("a private service stops if its client cannot be made", async () => {
  const started = [];
  const record = ({ process }) => started.push(process);
  subscribe("child_process", record);
  await assert.rejects(startLocal("", { store }), /not empty/);
  unsubscribe("child_process", record);
  assert.deepEqual(
    started.map(({ exitCode }) => exitCode),
    [0],
  );
});

test("a private service ignores the fleet's previous secret", async (t) => {
  process.env.PANNIER_SECRET_PREVIOUS = "too short to be accepted";
  t.after(() => delete process.env.PANNIER_SECRET_PREVIOUS);
  const local = await startLocal("s", { store });
  assert.equal((await local.offload("short")).preview, "short");
  await local.close();
});

test("a service that cannot start is a coded error", async () => {
  await assert.rejects(startLocal("s", { program: join(store, "absent") }), {
    code: "UNREACHABLE",
    detail: /install it/,
  });
  await assert.rejects(startLocal("s", { store, flags: ["--no-such-flag"] }), {
    code: "UNREACHABLE",
    detail: /did not start/,
  });
});
