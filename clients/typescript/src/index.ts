/**
 * A client of the Pannier service. This entry point uses only web standards
 * (fetch, streams and Web Crypto), so it must not import a module of Node's.
 *
 * @module
 */

export { Pannier } from "./client.js";
export { PannierError, type ErrorCode, type KeepFailure } from "./errors.js";
export { restoringFetch } from "./fetch.js";
export { namespace, tenant } from "./ids.js";
export { mintToken, type Claims, type Right } from "./token.js";
export type * from "./options.js";
export type * from "./profile.js";
export type * from "./replies.js";
