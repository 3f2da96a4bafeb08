import type { LanguageModelMiddleware } from "ai";
import type { Pannier } from "./client.js";
import {
  canDropInvalid,
  isRefusal,
  unlessRefused,
  withoutThinking,
} from "./thinking.js";

type Options = Parameters<
  NonNullable<LanguageModelMiddleware["transformParams"]>
>[0]["params"];

/** The part of Anthropic's provider options that concerns recovery. */
type Thinking = Partial<{
  type: string;
  display: string;
  blockBinding: { prefixMismatchBehavior: string };
}>;

/** Returns a middleware that calls a model again if it refuses thinking. See thinking.ts. */
export function recovering(pannier: Pannier): LanguageModelMiddleware {
  async function call<Result>(
    model: string,
    options: Options,
    send: (options: Options) => PromiseLike<Result>,
  ): Promise<Result> {
    const thinking = (options.providerOptions?.anthropic?.thinking ??
      {}) as Thinking;
    if (thinking.blockBinding?.prefixMismatchBehavior === "error")
      return send(options);
    const attempt = (tried: Options): Promise<Result | undefined> =>
      Promise.resolve(send(tried)).catch((error: unknown) => {
        if (isRefusal(String(error))) return undefined;
        throw error;
      });
    const { prompt, reasoning } = options;
    let result = await unlessRefused(
      pannier,
      () => [model, prompt],
      () => attempt(options),
    );
    if (canDropInvalid(thinking.type) && reasoning !== "none")
      result ??= await attempt(droppingInvalid(options, thinking));
    // Some providers of Claude, such as Bedrock's Converse, ignore Anthropic's options and refuse again.
    return result ?? send({ ...options, prompt: withoutThinking(prompt) });
  }

  return {
    wrapGenerate: ({ model, params }) =>
      call(model.modelId, params, (options) => model.doGenerate(options)),
    wrapStream: ({ model, params }) =>
      call(model.modelId, params, (options) => model.doStream(options)),
  };
}

function droppingInvalid(options: Options, given: Thinking): Options {
  // The provider derives a display from `reasoning` only if it is given no `thinking`.
  const isShown =
    (options.reasoning ?? "provider-default") !== "provider-default";
  const thinking = {
    ...(isShown && { display: "summarized" }),
    ...given,
    type: "adaptive",
    blockBinding: { prefixMismatchBehavior: "drop_block" },
  };
  const anthropic = { ...options.providerOptions?.anthropic, thinking };
  return {
    ...options,
    providerOptions: { ...options.providerOptions, anthropic },
  };
}
