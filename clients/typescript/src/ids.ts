import { sha256 } from "./encoding.js";

/** Maps any id of a user or an organisation to a tenant. Map an id only once. */
export async function tenant(id: string): Promise<string> {
  return keepOrHash(checkId("tenant", id), /^[a-z0-9][a-z0-9_-]{0,62}$/, 56);
}

/** Maps any id of a session to a namespace. Map an id only once. */
export async function namespace(id: string): Promise<string> {
  return keepOrHash(
    checkId("session", id),
    /^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$/,
    64,
  );
}

async function keepOrHash(
  id: string,
  valid: RegExp,
  hexDigits: number,
): Promise<string> {
  if (valid.test(id) && !id.startsWith("sha256-")) return id;
  return `sha256-${(await sha256(id)).slice(0, hexDigits)}`;
}

/** Refuses a missing id, since all who lack one would otherwise share their content. */
export function checkId(kind: "tenant" | "session", id: unknown): string {
  if (typeof id === "string" && id !== "") return id;
  const given = id === "" ? "empty" : id === null ? "null" : typeof id;
  throw new TypeError(
    `The ${kind}'s id must be a string that is not empty, but it is ${given}.`,
  );
}

export function checkIds(sessions: readonly string[] = []): string[] {
  return sessions.map((id) => checkId("session", id));
}

/** Returns the tenant that options name. Only one that is left out is "default", and not an undefined one. */
export function tenantIn(options: { tenant?: string }): string {
  return "tenant" in options ? checkId("tenant", options.tenant) : "default";
}
