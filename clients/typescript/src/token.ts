import { base64, utf8 } from "./encoding.js";
import { namespace, tenant, tenantIn } from "./ids.js";

/** What a token allows. No right implies another. */
export type Right =
  "read" | "write" | "erase" | "erase-tenant" | "export-tenant";

/** Whom a token acts as, in the host's own ids, and what it allows. */
export interface Claims {
  session: string;
  /** If it is left out, "default", which is the command line's tenant. */
  tenant?: string;
  /** Other sessions whose spills it may read and keep. */
  ancestors?: readonly string[];
  /** By default, read and write. */
  rights?: readonly Right[];
  /** Who holds the token, for the service's log of erasures. */
  subject?: string;
  /** By default, an hour. */
  ttlSeconds?: number;
}

/** Signs a token with the service's secret, for a process that should not have the secret. */
export async function mintToken(
  secret: string,
  claims: Claims,
): Promise<string> {
  const payload = {
    tenant: await tenant(tenantIn(claims)),
    session: await namespace(claims.session),
    ancestors: await Promise.all((claims.ancestors ?? []).map(namespace)),
    rights: claims.rights ?? ["read", "write"],
    sub: claims.subject,
    exp: Math.floor(Date.now() / 1000 + (claims.ttlSeconds ?? 3600)),
  };
  const content = [{ alg: "HS256", typ: "JWT" }, payload]
    .map((part) => base64url(utf8(JSON.stringify(part))))
    .join(".");
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey(
    "raw",
    utf8(secret.trim()),
    hmac,
    false,
    ["sign"],
  );
  const signature = await crypto.subtle.sign(hmac, key, utf8(content));
  return `${content}.${base64url(new Uint8Array(signature))}`;
}

/** Returns the tenant that a token names. There is none if its issuer calls the claim something else. */
export function claimedTenant(token: string): string | undefined {
  const payload = token.split(".")[1] ?? "";
  try {
    const json = atob(payload.replaceAll("-", "+").replaceAll("_", "/"));
    return (JSON.parse(json) as { tenant?: string }).tenant;
  } catch {
    return undefined;
  }
}

function base64url(bytes: Uint8Array): string {
  return base64(bytes)
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}
