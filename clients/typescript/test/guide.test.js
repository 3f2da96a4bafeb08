import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as main from "pannier";
import * as adapter from "pannier/ai-sdk";
import * as local from "pannier/local";

test("the guide names each exported value and each method", () => {
  const page = new URL("../../../docs/typescript.md", import.meta.url);
  const code = readFileSync(page, "utf8").match(/```.*?```|`[^`]+`/gs);
  const shown = code.join(" ").match(/\w+/g);
  const names = [
    ...Object.keys({ ...main, ...adapter, ...local }),
    ...Object.getOwnPropertyNames(main.Pannier.prototype),
  ];
  const missing = names.filter((name) => !shown.includes(name));
  assert.deepEqual(missing, ["constructor"]);
});
