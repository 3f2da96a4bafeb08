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
  // Bytes are replaced from their parent. By their own turn, a Buffer's toJSON
  // would already have made a list of numbers.
  return JSON.stringify(document, (_key, value: unknown) => {
    if (Array.isArray(value)) return value.map(encodeIfBytes);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, field]) => [key, encodeIfBytes(field)]),
    );
  });
}

function encodeIfBytes(value: unknown): unknown {
  if (value instanceof ArrayBuffer) return base64(new Uint8Array(value));
  return value instanceof Uint8Array ? base64(value) : value;
}
