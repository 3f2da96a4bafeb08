import { checkId, checkIds, tenant, tenantIn } from "./ids.js";
import type { ClientOptions } from "./options.js";
import { claimedTenant, mintToken, type Claims, type Right } from "./token.js";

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

/** What a request needs of its token. */
export interface Needs {
  rights: readonly Right[];
  /** Sessions that it reads from, besides the client's own and its ancestors. */
  sources?: readonly string[] | undefined;
}

export type TokenSource = (needs: Needs) => Promise<string>;

/** Returns the source of a session's tokens. A minted one allows only what its request needs. */
export function tokenSource(
  session: string,
  options: ClientOptions,
): TokenSource {
  const { secret, token } = options;
  const identity = {
    session: checkId("session", session),
    tenant: tenantIn(options),
    ancestors: checkIds(options.ancestors),
  };
  const claims = ({ rights, sources }: Needs): Claims => ({
    ...identity,
    ancestors: [...identity.ancestors, ...checkIds(sources)],
    rights,
  });
  if (token === "") throw new TypeError("The token is empty.");
  if (token) {
    return async (needs) => {
      const given =
        typeof token === "string" ? token : await token(claims(needs));
      if (options.tenant) await checkTenant(given, options.tenant);
      return given;
    };
  }
  if (secret) return (needs) => mintToken(secret, claims(needs));
  throw new TypeError(
    "Pannier needs a secret or a token. Pass one, or set PANNIER_SECRET or PANNIER_TOKEN.",
  );
}

/** Refuses a token of another tenant than the one that a client was told to act in. */
async function checkTenant(token: string, id: string): Promise<void> {
  const claimed = claimedTenant(token) ?? id;
  if (claimed !== id && claimed !== (await tenant(id))) {
    throw new TypeError(
      `The token is for the tenant ${JSON.stringify(claimed)}, and not for ${JSON.stringify(id)}.`,
    );
  }
}
