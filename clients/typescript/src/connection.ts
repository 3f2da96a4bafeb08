import { tokenSource, type Settings, type TokenSource } from "./credentials.js";
import { fromUtf8, toJson } from "./encoding.js";
import { PannierError, type Problem } from "./errors.js";
import type { AdoptOptions } from "./options.js";
import type { Right } from "./token.js";

const firstPauseMs = 250;
const longestBackoffMs = 8_000;
const longestRetryAfterMs = 60_000;
const wellFormedTrace = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

/** A request's method and path. */
export type Route = `${"GET" | "POST" | "DELETE"} ${string}`;

/** The rest of a request to the service. */
export interface Call extends AdoptOptions {
  /** A list repeats its parameter, and a value that is false or empty is left out. */
  query?: Record<
    string,
    string | number | boolean | readonly string[] | undefined
  >;
  body?: string | Uint8Array | Blob | FormData | ReadableStream<Uint8Array>;
  /** A value to send as the body. Text and bytes are taken to be JSON already. */
  json?: unknown;
}

type Take<Reply> = (response: Response) => Reply | Promise<Reply>;
type Download = ReadableStream<Uint8Array>;

interface Failure {
  error: PannierError;
  temporary: boolean;
  retryAfterMs?: number;
}

/** Sends a session's calls to the service, with a token, a timeout and retries. */
export class Connection {
  readonly #token: TokenSource;
  readonly #settings: Settings;

  constructor(session: string, settings: Settings) {
    this.#token = tokenSource(session, settings);
    this.#settings = settings;
  }

  async json<Reply>(
    route: Route,
    rights: Right[],
    call?: Call,
  ): Promise<Reply> {
    return parseReply(await this.bytes(route, rights, call)) as Reply;
  }

  bytes(route: Route, rights: Right[], call: Call = {}): Promise<Uint8Array> {
    return this.#send(route, rights, call, readBody);
  }

  /** Returns the reply's body as it arrives, with no timeout once it has begun. */
  stream(route: Route, rights: Right[], call: Call = {}): Promise<Download> {
    return this.#send(route, rights, call, ({ body }) => body as Download);
  }

  /**
   * Returns what `take` makes of a good reply. The timeout and the retries cover `take`
   * too. Every call is safe to repeat, but a stream can be read only once.
   */
  async #send<Reply>(
    route: Route,
    rights: Right[],
    call: Call,
    take: Take<Reply>,
  ): Promise<Reply> {
    const [method, path] = route.split(" ") as [string, string];
    const url = this.#settings.url + path + queryString(call.query);
    const body = call.body ?? jsonBody(call.json);
    const retries =
      body instanceof ReadableStream ? 0 : (this.#settings.retries ?? 4);
    const { signal = null } = call;
    for (let retry = 0; ; retry++) {
      const headers = await this.#headers(rights, call);
      const outcome = await this.#attempt(
        url,
        { method, headers, body, signal },
        take,
      );
      if ("reply" in outcome) return outcome.reply;
      const { error, temporary, retryAfterMs = 0 } = outcome;
      if (!temporary || retry >= retries || retryAfterMs > longestRetryAfterMs)
        throw error;
      // The random part keeps a fleet's hosts from all coming back at once.
      const backoffMs = Math.min(firstPauseMs * 2 ** retry, longestBackoffMs);
      await pause(retryAfterMs + backoffMs * (0.5 + Math.random() / 2), signal);
    }
  }

  async #attempt<Reply>(
    url: string,
    init: RequestInit,
    take: Take<Reply>,
  ): Promise<{ reply: Reply } | Failure> {
    const { fetch: send = fetch, timeoutMs = 120_000 } = this.#settings;
    const streamed = init.body instanceof ReadableStream;
    const timeout = new AbortController();
    // An upload of a stream has no timeout, since it lasts as long as the command that writes it.
    const timer = setTimeout(() => {
      if (!streamed) timeout.abort();
    }, timeoutMs);
    try {
      const response = await send(url, {
        ...init,
        signal: AbortSignal.any([init.signal ?? [], timeout.signal].flat()),
        redirect: "manual",
        // Unless redirects are errors, Node keeps all of a stream so that it could send it again.
        ...(streamed && { duplex: "half", redirect: "error", window: null }),
      });
      // The service never sends HTML, but a proxy's login page has status 200.
      const type = response.headers.get("content-type");
      return response.ok && !type?.startsWith("text/html")
        ? { reply: await take(response) }
        : refusal(response, await readBody(response));
    } catch (cause) {
      init.signal?.throwIfAborted();
      const service = `the service at ${this.#settings.url}`;
      const detail = timeout.signal.aborted
        ? `${service} did not answer within ${timeoutMs} ms`
        : `the connection to ${service} failed`;
      const error = new PannierError(
        { code: "UNREACHABLE", detail },
        { cause },
      );
      return { error, temporary: !timeout.signal.aborted };
    } finally {
      clearTimeout(timer);
    }
  }

  async #headers(rights: Right[], call: Call): Promise<Headers> {
    const token = await this.#token(rights, call.sources);
    const headers = new Headers({ authorization: `Bearer ${token}` });
    if ("json" in call) headers.set("content-type", "application/json");
    const given = call.traceparent ?? this.#settings.traceparent;
    const trace = typeof given === "function" ? given() : given;
    // It may come from a stranger's request, and W3C says to ignore one that is malformed.
    if (trace && wellFormedTrace.test(trace)) headers.set("traceparent", trace);
    return headers;
  }
}

/** Reads a body with one copy, where arrayBuffer makes two. A restored request has many megabytes. */
async function readBody(response: Response): Promise<Uint8Array> {
  const { body, headers } = response;
  const length = Number(headers.get("content-length"));
  if (!body || !length || headers.has("content-encoding"))
    return new Uint8Array(await response.arrayBuffer());
  const bytes = new Uint8Array(length);
  let filled = 0;
  for await (const chunk of body as Download) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes;
}

function jsonBody(value: unknown): string | Uint8Array | null {
  if (typeof value === "string" || value instanceof Uint8Array) return value;
  return value === undefined ? null : toJson(value);
}

/** Parses JSON that the service is expected to have written. */
export function parseReply(body: Uint8Array): unknown {
  try {
    return JSON.parse(fromUtf8(body));
  } catch (cause) {
    const detail = "the reply is not the service's; check the client's url";
    throw new PannierError({ code: "BAD_REPLY", detail }, { cause });
  }
}

function queryString(query: Call["query"] = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const one of [value].flat())
      if (one) parameters.append(name, String(one));
  }
  return parameters.size > 0 ? `?${parameters.toString()}` : "";
}

/** Reads an error reply, which comes from the service or from a proxy before it. */
function refusal({ status, headers }: Response, body: Uint8Array): Failure {
  const problem = readProblem(body);
  const detail = `the reply has status ${status} and is not the service's; check the client's url, and any proxy`;
  const retryAfter = headers.get("retry-after") ?? "";
  return {
    error: new PannierError({ code: "BAD_REPLY", detail, ...problem, status }),
    // The service has already tried its store again, and a turn should not wait out an outage.
    temporary: problem
      ? ["OVERLOADED", "TIMEOUT"].includes(problem.code)
      : [429, 502, 503, 504].includes(status),
    // The header has a number of seconds, or a date.
    retryAfterMs: /^\d+$/.test(retryAfter)
      ? Number(retryAfter) * 1000
      : Math.max(Date.parse(retryAfter) - Date.now() || 0, 0),
  };
}

function readProblem(body: Uint8Array): Problem | undefined {
  try {
    const problem = parseReply(body) as Problem;
    return typeof problem.code === "string" &&
      typeof problem.detail === "string"
      ? problem
      : undefined;
  } catch {
    return undefined;
  }
}

/** Waits, or rejects with the signal's reason as soon as it is aborted. */
async function pause(ms: number, signal: AbortSignal | null): Promise<void> {
  signal?.throwIfAborted();
  await new Promise<void>((resolve) => {
    const timer = setTimeout(finish, ms);
    signal?.addEventListener("abort", finish);
    function finish(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    }
  });
  signal?.throwIfAborted();
}
