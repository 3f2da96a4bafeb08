import type { Needs, TokenSource } from "./credentials.js";
import { fromUtf8, toJson } from "./encoding.js";
import { PannierError, type Problem } from "./errors.js";
import type { CallOptions, ClientOptions } from "./options.js";

const firstPauseMs = 250;
const longestBackoffMs = 8_000;
const longestRetryAfterMs = 60_000;
const wellFormedTrace = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

/** One request to the service. */
export interface Call extends CallOptions, Needs {
  method: "GET" | "POST" | "DELETE";
  path: string;
  /** A list repeats its parameter, and a value that is false or empty is left out. */
  query?: Record<
    string,
    string | number | boolean | readonly string[] | undefined
  >;
  body?: string | Uint8Array | Blob | FormData | ReadableStream<Uint8Array>;
  contentType?: string;
}

type Take<Reply> = (response: Response) => Reply | Promise<Reply>;

interface Failure {
  error: PannierError;
  temporary: boolean;
  retryAfterMs?: number;
}

/** Sends calls to the service, with a token, a timeout and retries. */
export class Connection {
  readonly url: string;
  readonly #token: TokenSource;
  readonly #options: ClientOptions;

  constructor(url: string, token: TokenSource, options: ClientOptions) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new TypeError("Pannier's url must be like http://127.0.0.1:8080.");
    }
    this.url = url.replace(/\/+$/, "");
    this.#token = token;
    this.#options = options;
  }

  async json<Reply>(call: Call): Promise<Reply> {
    return parseReply(await this.bytes(call)) as Reply;
  }

  bytes(call: Call): Promise<Uint8Array> {
    return this.#send(call, readBody);
  }

  /** Returns the reply's body as it arrives, with no timeout once it has begun. */
  stream(call: Call): Promise<ReadableStream<Uint8Array>> {
    return this.#send(call, ({ body }) => body as ReadableStream<Uint8Array>);
  }

  /**
   * Returns what `take` makes of a good reply. The timeout and the retries cover `take`
   * too. Every call is safe to repeat, but a stream can be read only once.
   */
  async #send<Reply>(call: Call, take: Take<Reply>): Promise<Reply> {
    const retries =
      call.body instanceof ReadableStream ? 0 : (this.#options.retries ?? 4);
    for (let retry = 0; ; retry++) {
      const outcome = await this.#attempt(call, take);
      if ("reply" in outcome) return outcome.reply;
      const { error, temporary, retryAfterMs = 0 } = outcome;
      const again =
        temporary && retry < retries && retryAfterMs <= longestRetryAfterMs;
      if (!again) throw error;
      // The random part keeps a fleet's hosts from all coming back at once.
      const backoffMs = Math.min(firstPauseMs * 2 ** retry, longestBackoffMs);
      await pause(
        retryAfterMs + backoffMs * (0.5 + Math.random() / 2),
        call.signal,
      );
    }
  }

  async #attempt<Reply>(
    call: Call,
    take: Take<Reply>,
  ): Promise<{ reply: Reply } | Failure> {
    const { fetch: send = fetch, timeoutMs = 120_000 } = this.#options;
    const headers = await this.#headers(call);
    const streamed = call.body instanceof ReadableStream;
    const timeout = new AbortController();
    // A stream lasts as long as the command that writes it.
    const timer = streamed
      ? undefined
      : setTimeout(() => {
          timeout.abort();
        }, timeoutMs);
    try {
      const response = await send(
        this.url + call.path + queryString(call.query),
        {
          method: call.method,
          headers,
          body: call.body ?? null,
          signal: AbortSignal.any(
            [call.signal, timeout.signal].filter((s) => s !== undefined),
          ),
          redirect: "manual",
          // Unless redirects are errors, Node keeps all of a stream so that it could send it again.
          ...(streamed && { duplex: "half", redirect: "error", window: null }),
        },
      );
      // The service never sends HTML, but a proxy's login page has status 200.
      const isPage = response.headers
        .get("content-type")
        ?.startsWith("text/html");
      return response.ok && !isPage
        ? { reply: await take(response) }
        : refusal(response, await readBody(response));
    } catch (cause) {
      call.signal?.throwIfAborted();
      const detail = timeout.signal.aborted
        ? `the service at ${this.url} did not answer within ${timeoutMs} ms`
        : `the connection to the service at ${this.url} failed`;
      const error = new PannierError(
        { code: "UNREACHABLE", detail },
        { cause },
      );
      return { error, temporary: !timeout.signal.aborted };
    } finally {
      clearTimeout(timer);
    }
  }

  async #headers(call: Call): Promise<Headers> {
    const headers = new Headers({
      authorization: `Bearer ${await this.#token(call)}`,
    });
    if (call.contentType) headers.set("content-type", call.contentType);
    const given = call.traceparent ?? this.#options.traceparent;
    const trace = typeof given === "function" ? given() : given;
    // It may come from a stranger's request, and W3C says to ignore one that is malformed.
    if (trace && wellFormedTrace.test(trace)) headers.set("traceparent", trace);
    return headers;
  }
}

/** Reads a body with one copy, where arrayBuffer makes two. That tells in a request of many megabytes. */
async function readBody(response: Response): Promise<Uint8Array> {
  const { body, headers } = response;
  const length = Number(headers.get("content-length"));
  if (!body || !length || headers.has("content-encoding"))
    return new Uint8Array(await response.arrayBuffer());
  const bytes = new Uint8Array(length);
  let filled = 0;
  for await (const chunk of body as ReadableStream<Uint8Array>) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes;
}

/** Returns a call's body. Text and bytes are taken to be JSON already. */
export function jsonBody(value: unknown): Pick<Call, "body" | "contentType"> {
  const isJson = typeof value === "string" || value instanceof Uint8Array;
  return {
    body: isJson ? value : toJson(value),
    contentType: "application/json",
  };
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

async function pause(
  ms: number,
  signal: AbortSignal | undefined,
): Promise<void> {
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
