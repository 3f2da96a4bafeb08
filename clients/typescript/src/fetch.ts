import type { Pannier } from "./client.js";
import { PannierError } from "./errors.js";
import type { Profile } from "./profile.js";

// The routes that take a conversation. An SDK may send other JSON through the same
// fetch, such as a request for an OAuth token, which must not go to Pannier.
const modelRoutes = [
  /\/messages(\/count_tokens|\/batches)?$/, // Anthropic
  /\/(chat\/completions|responses(\/compact|\/input_tokens)?)$/, // OpenAI
  /:(generateContent|streamGenerateContent|countTokens|rawPredict|streamRawPredict)$/, // Gemini and Vertex
  /\/model\/.+\/(converse(-stream)?|invoke(-with-response-stream)?)$/, // Bedrock
];

/**
 * Returns a fetch for a provider's SDK. It restores each request to a model on its
 * way to `next`, so the SDK can be given the history as it was logged. Pannier gets
 * only the body, never the URL or the headers. Responses pass through untouched.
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
    const path = (
      input instanceof Request ? input.url : input.toString()
    ).replace(/[?#].*/, "");
    const isModelRequest =
      (init?.method ?? base?.method)?.toUpperCase() === "POST" &&
      /^application\/json\s*(;|$)/i.test(headers.get("content-type") ?? "") &&
      modelRoutes.some((route) => route.test(path));
    if (!isModelRequest) return next(input, init);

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
    const stowed = await new Response(init?.body ?? base?.body).text();
    const body = await client.restore(stowed, profile, {
      signal: init?.signal ?? base?.signal,
    });
    headers.delete("content-length");
    return next(input, { ...init, headers, body });
  };
}
