import type { Connection } from "./connection.js";
import { PannierError } from "./errors.js";
import { itemId } from "./items.js";
import type { CallOptions } from "./options.js";

const maxItems = 1000;

/** Renews items in batches that the service takes, and reports all their failures as one error. */
export async function keep(
  service: Connection,
  items: Iterable<string>,
  call?: CallOptions,
): Promise<void> {
  const ids = Array.from(items, itemId);
  const errors: PannierError[] = [];
  for (let start = 0; start < ids.length; start += maxItems) {
    const json = { items: ids.slice(start, start + maxItems) };
    try {
      await service.json("POST /v1/keep", ["write"], { ...call, json });
    } catch (error) {
      if (!(error instanceof PannierError) || error.failures.length === 0)
        throw error;
      errors.push(error);
    }
  }
  // A host may take NOT_FOUND for "expired", so any other code takes precedence.
  const worst =
    errors.find(({ code }) => !code.endsWith("_NOT_FOUND")) ?? errors[0];
  if (worst) {
    const { code, detail, status } = worst;
    const failures = errors.flatMap((error) => error.failures);
    throw new PannierError({ code, detail, status, failures });
  }
}
