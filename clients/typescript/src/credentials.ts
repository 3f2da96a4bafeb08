import { checkId, checkIds, tenant, tenantIn } from "./ids.js";
import type { ClientOptions } from "./options.js";
import { claimedTenant, mintToken, type Claims, type Right } from "./token.js";

/** A client's options, with its defaults from the environment. */
export type Settings = ClientOptions & { url: string };

/** Fills in the service's address and the credentials from the environment, where there is one. */
export function withDefaults(options: ClientOptions): Settings {
  const env = typeof process === "undefined" ? {} : process.env;
  const variable = (name: string) => (env[name] === "" ? undefined : env[name]);
  const url = options.url ?? variable("PANNIER_URL") ?? "http://127.0.0.1:8080";
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new TypeError("Pannier's url must be like http://127.0.0.1:8080.");
  const secret = options.secret ?? variable("PANNIER_SECRET");
  const token =
    options.token ?? (secret ? undefined : variable("PANNIER_TOKEN"));
  // Whoever set PANNIER_TENANT, even to "", would not expect to share the tenant "default".
  const isDefault = !("tenant" in options) && typeof token !== "string";
  if (isDefault && (env.PANNIER_TENANT ?? "default") !== "default")
    throw new TypeError(
      "PANNIER_TENANT is set, but only the command reads it. Give the client its tenant.",
    );
  return { ...options, url: url.replace(/\/+$/, ""), secret, token };
}

/** Returns a token for a request, which needs some rights and may read from other sessions. */
export type TokenSource = (
  rights: Right[],
  sources?: readonly string[],
) => Promise<string>;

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
  if (token === "") throw new TypeError("The token is empty.");
  const source =
    token ?? (secret && ((claims: Claims) => mintToken(secret, claims)));
  if (!source) {
    throw new TypeError(
      "Pannier needs a secret or a token. Pass one, or set PANNIER_SECRET or PANNIER_TOKEN.",
    );
  }
  return async (rights, sources) => {
    const ancestors = [...identity.ancestors, ...checkIds(sources)];
    const given =
      typeof source === "string"
        ? source
        : await source({ ...identity, ancestors, rights });
    if (token && options.tenant) await checkTenant(given, options.tenant);
    return given;
  };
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
