// Runs a real OpenID Connect provider on loopback, for access_test.go.
//
// Its arguments are a port and a type of key, "rsa" or "ec". Each start makes a new key, as a rotation does.
// A client gets a JWT for the audience in its "resource" parameter. Its organisation is its own id.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import Provider from "oidc-provider";

const [port, keyType] = process.argv.slice(2);
const alg = keyType === "rsa" ? "RS256" : "ES256";
const { privateKey } = generateKeyPairSync(keyType, {
  modulusLength: 2048,
  namedCurve: "P-256",
});

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: {
    keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }],
  },
  clientDefaults: { id_token_signed_response_alg: alg },
  clients: [
    {
      client_id: "org_2NdX9aB",
      client_secret: "secret",
      grant_types: ["client_credentials"],
      redirect_uris: [],
      response_types: [],
    },
  ],
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_ctx, audience) => ({
        audience,
        scope: "",
        accessTokenFormat: "jwt",
        jwt: { sign: { alg } },
      }),
    },
  },
  extraTokenClaims: (_ctx, token) => ({
    org_id: token.clientId,
    session: "issued",
    rights: ["read", "write", "erase-tenant"],
  }),
});
provider.listen(Number(port), "127.0.0.1");
