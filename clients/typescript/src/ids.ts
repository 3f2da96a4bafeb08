import { utf8 } from "./encoding.js";

/** Maps any id of a user or an organisation to a tenant. Map an id only once. */
export function tenant(id: string): Promise<string> {
  return keepOrHash(id, /^[a-z0-9][a-z0-9_-]{0,62}$/, 56);
}

/** Maps any id of a session to a namespace. Map an id only once. */
export function namespace(id: string): Promise<string> {
  return keepOrHash(id, /^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$/, 64);
}

async function keepOrHash(
  id: string,
  valid: RegExp,
  hexDigits: number,
): Promise<string> {
  // Otherwise all callers with a missing id would share the name "undefined".
  if (typeof id !== "string") throw new TypeError("An id must be a string.");
  if (valid.test(id) && !id.startsWith("sha256-")) return id;
  const digest = new Uint8Array(
    await crypto.subtle.digest("SHA-256", utf8(id)),
  );
  const hex = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0"));
  return `sha256-${hex.join("").slice(0, hexDigits)}`;
}
