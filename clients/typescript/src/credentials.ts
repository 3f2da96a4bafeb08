import type { ClientOptions } from "./options.js";
import { mintToken, type Right } from "./token.js";

/** Fills in the service's address and the credentials from the environment, where there is one. */
export function withDefaults(
  options: ClientOptions,
): ClientOptions & { url: string } {
  const secret = options.secret ?? variable("PANNIER_SECRET");
  return {
    ...options,
    url: options.url ?? variable("PANNIER_URL") ?? "http://127.0.0.1:8080",
    secret,
    token: options.token ?? (secret ? undefined : variable("PANNIER_TOKEN")),
  };
}

function variable(name: string): string | undefined {
  const value = typeof process === "undefined" ? "" : process.env[name];
  return value === "" ? undefined : value;
}

/** Returns the source of a session's tokens. A minted one has only the right that its request needs. */
export function tokenSource(
  session: string,
  { tenant = "default", ancestors = [], secret, token }: ClientOptions,
): (right: Right) => string | Promise<string> {
  const claims = { session, tenant, ancestors };
  if (typeof token === "string") return () => token;
  if (token) return (right) => token({ ...claims, rights: [right] });
  if (secret)
    return (right) => mintToken(secret, { ...claims, rights: [right] });
  throw new TypeError(
    "Pannier needs a secret or a token. Pass one, or set PANNIER_SECRET or PANNIER_TOKEN.",
  );
}
