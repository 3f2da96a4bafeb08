import type { Pannier } from "./client.js";
import { fromUtf8 } from "./encoding.js";
import { PannierError } from "./errors.js";
import type { Profile } from "./profile.js";
import {
  canDropInvalid,
  isRefusal,
  unlessRefused,
  withoutThinking,
  type Message,
} from "./thinking.js";

// The routes that take a conversation. JSON for any other route is restored only if it
// holds a reference. The rest, such as a request for an OAuth token, must not go to Pannier.
const modelRoutes = [
  /\/messages(\/count_tokens|\/batches)?$/, // Anthropic
  /\/(chat\/completions|responses(\/compact|\/input_tokens)?)$/, // OpenAI
  /:(generateContent|streamGenerateContent|countTokens|rawPredict|streamRawPredict)$/, // Gemini and Vertex
  /\/model\/.+\/(converse(-stream)?|invoke(-with-response-stream)?)$/, // Bedrock
];

/**
 * Returns a fetch for a provider's SDK. It restores each request to a model on its
 * way to `next`, so the SDK can be given the history as it was logged. Pannier gets
 * the body and `traceparent`, and never the URL or another header.
 *
 * If Anthropic refuses thinking that follows a change, the request is sent again without
 * that thinking, and the client reports a change with the action "recovered". All
 * other responses pass through untouched.
 *
 * To share one SDK client among sessions, pass a function that returns the current
 * session's client, for example from an AsyncLocalStorage.
 */
export function restoringFetch(
  pannier: Pannier | (() => Pannier),
  profile: Profile,
  next: typeof fetch = (input, init) => fetch(input, init),
): typeof fetch {
  return async (input, init) => {
    const base = input instanceof Request ? input : undefined;
    const headers = new Headers(init?.headers ?? base?.headers);
    const url = input instanceof Request ? input.url : input.toString();
    const path = url.replace(/[?#].*/, "").replace(/\/+$/, "");
    const postsJson =
      (init?.method ?? base?.method)?.toUpperCase() === "POST" &&
      /^application\/json\s*(;|$)/i.test(headers.get("content-type") ?? "");
    if (!postsJson) return next(input, init);

    const stowed = new Uint8Array(
      await new Response(init?.body ?? base?.body).arrayBuffer(),
    );
    const needsRestoring =
      modelRoutes.some((route) => route.test(path)) ||
      fromUtf8(stowed).includes('"attachment://sha256/');
    if (!needsRestoring) {
      // Reading the body has used up a stream, but not a string.
      const isIntact = typeof init?.body === "string";
      return next(input, isIntact ? init : { ...init, body: stowed });
    }

    if (
      headers.has("content-encoding") ||
      headers.get("authorization")?.startsWith("AWS4-")
    ) {
      throw new PannierError({
        code: "STORE_MISCONFIGURED",
        detail:
          "the request is already signed or compressed, so its body cannot be restored; call restore before the SDK is given the history",
      });
    }
    const client = typeof pannier === "function" ? pannier() : pannier;
    // The body stays bytes, since megabytes of text take long to decode and encode again.
    const body = await client.restore(stowed, profile, {
      signal: init?.signal ?? base?.signal,
      traceparent: headers.get("traceparent") ?? undefined,
    });
    headers.delete("content-length");

    const conversation = (): [string, Message[]] => {
      const request = parse(stowed);
      // Bedrock and Vertex name the model in the path.
      const { model = path, messages = [] } = request;
      return [model, wantsRefusal(request) ? [] : messages];
    };
    const response = await unlessRefused(client, conversation, async () => {
      const response = await next(input, { ...init, headers, body });
      const canRecover =
        response.status === 400 &&
        isRefusal(await response.clone().text()) &&
        !wantsRefusal(parse(stowed));
      return canRecover ? undefined : response;
    });
    return (
      response ??
      next(input, { ...init, ...mended(path, headers, parse(body)) })
    );
  };
}

/** The fields of a request to Claude that concern recovery. See thinking.ts. */
interface ModelRequest {
  model?: string;
  messages?: Message[];
  thinking?: {
    type?: string;
    block_binding?: { prefix_mismatch_behavior?: string };
  };
  anthropic_beta?: string[];
}

function parse(body: Uint8Array): ModelRequest {
  return JSON.parse(fromUtf8(body)) as ModelRequest;
}

/** Reports whether the host's own setting asks for the error, in place of recovery. */
function wantsRefusal({ thinking }: ModelRequest): boolean {
  return thinking?.block_binding?.prefix_mismatch_behavior === "error";
}

/** Returns the headers and body with which the provider accepts a request whose thinking it refused. */
function mended(
  path: string,
  given: Headers,
  request: ModelRequest,
): RequestInit {
  const headers = new Headers(given);
  if (path.includes("/converse") || !canDropInvalid(request.thinking?.type)) {
    request.messages = withoutThinking(request.messages ?? []);
  } else {
    const block_binding = { prefix_mismatch_behavior: "drop_block" };
    request.thinking = { type: "adaptive", ...request.thinking, block_binding };
    const beta = "thinking-binding-controls-2026-08-01";
    // Bedrock takes betas in the body.
    if (path.includes("/invoke")) (request.anthropic_beta ??= []).push(beta);
    else headers.append("anthropic-beta", beta);
  }
  return { headers, body: JSON.stringify(request) };
}
