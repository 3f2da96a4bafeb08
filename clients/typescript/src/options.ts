import type { Change } from "./replies.js";
import type { Claims } from "./token.js";

/** Whom a client acts as. Any string but "" is an id: the client maps it to a valid name. */
export interface SessionOptions {
  /**
   * The user or organisation. If it is left out, "default", which is the command
   * line's tenant. One that is undefined, null or empty is an error, and so is leaving
   * it out while PANNIER_TENANT is set.
   */
  tenant?: string;
  /** Other sessions whose spills this one may read, such as a subagent's parent. */
  ancestors?: readonly string[] | undefined;
  /**
   * A token to send in place of minted ones. Its own claims then decide whom the
   * client acts as. A function is called before each request, with the claims that
   * the request needs. By default PANNIER_TOKEN, if there is no secret.
   */
  token?: string | ((needed: Claims) => string | Promise<string>) | undefined;
  /** A W3C trace context for the service's log, or a function that returns the current one. */
  traceparent?: string | (() => string | undefined) | undefined;
}

export interface ClientOptions extends SessionOptions {
  /** The service's address. By default PANNIER_URL, or else http://127.0.0.1:8080. */
  url?: string | undefined;
  /** The service's secret, with which tokens are minted. By default PANNIER_SECRET. */
  secret?: string | undefined;
  /** The time for one attempt: 120,000 by default. Offloading a stream has no limit. */
  timeoutMs?: number | undefined;
  /** How often to try again if the service is busy or cannot be reached: 4 by default. */
  retries?: number | undefined;
  /**
   * Is given each change that a stow or a restore makes. By default, a warning is
   * logged for each that needs attention, such as media that could not be stowed.
   */
  onChange?: ((change: Change) => void) | undefined;
  /** Sends the requests to the service. By default, the global fetch. */
  fetch?: typeof fetch | undefined;
}

export interface CallOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** A W3C trace context for this call, in place of the client's. */
  traceparent?: string | undefined;
}

export interface StowOptions extends CallOptions {
  /** Stow only media, and leave long tool results as they are. */
  keepText?: boolean;
  /** Tools whose results are never spilled, such as one that reads files. */
  keepTools?: readonly string[];
  /** Ids of calls whose results are never spilled, as when a program reads them. */
  keepCalls?: readonly string[];
  /** The most bytes that a result keeps, in place of the service's threshold. */
  threshold?: number;
}

export interface RestoreOptions extends CallOptions {
  /**
   * With no profile, an attachment that is gone is an error. With this, its
   * reference stays in place instead, and is reported.
   */
  allowMissing?: boolean;
}

export interface AdoptOptions extends CallOptions {
  /**
   * The sessions that the content came from, such as a sub-agent, if they are not
   * ancestors. A token that is given as a string must name them itself.
   */
  sources?: readonly string[];
}

export interface AttachOptions extends CallOptions {
  /** The encoding of files that are text but not UTF-8, such as "shift_jis". */
  charset?: string;
  /** Store the files for the tenant, so that they are not erased with the session. */
  shared?: boolean;
}

export interface OffloadOptions extends CallOptions {
  /** The encoding of bytes that are not UTF-8. */
  charset?: string;
  /** Save even output that is short enough to give to the model whole. */
  always?: boolean;
}

export interface LinkOptions extends CallOptions {
  /** Serve a thumbnail of at most so many pixels a side, up to 2,048. */
  maxSide?: number;
  /** By default 15 minutes, and at most a day. */
  ttlSeconds?: number;
  /** Serve the stored bytes. Otherwise a photo's location is cut out. */
  original?: boolean;
  /** The file name of a download. */
  name?: string;
}

export interface ToolsOptions extends CallOptions {
  /** Give schemas that suit the strict modes of Anthropic and OpenAI. */
  strict?: boolean;
}
