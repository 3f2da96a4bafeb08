export function utf8(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

export function fromUtf8(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

/** Returns the SHA-256 of text's UTF-8, in hex. */
export async function sha256(text: string): Promise<string> {
  const digest = new Uint8Array(
    await crypto.subtle.digest("SHA-256", utf8(text)),
  );
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
}

export function base64(bytes: Uint8Array): string {
  // Each byte becomes an argument, and a call can take only so many of those.
  const step = 3 * 4096;
  let encoded = "";
  for (let start = 0; start < bytes.length; start += step) {
    const codes: unknown = bytes.subarray(start, start + step);
    encoded += btoa(String.fromCharCode.apply(null, codes as number[]));
  }
  return encoded;
}

/** Like JSON.stringify, but writes bytes as base64, as SDKs do when they send them. */
export function toJson(document: unknown): string {
  // A replacer function would make JSON.stringify several times slower than this copy does.
  return JSON.stringify(withBase64(document));
}

/** Returns a copy of a value as JSON would see it, with base64 in place of its bytes. */
function withBase64(given: unknown): unknown {
  if (given instanceof ArrayBuffer) return base64(new Uint8Array(given));
  if (given instanceof Uint8Array) return base64(given);
  const value = hasToJson(given) ? given.toJSON() : given;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withBase64);
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) copy[key] = withBase64(copy[key]);
  return copy;
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown } | null)?.toJSON === "function";
}
