import type { LanguageModelMiddleware } from "ai";
import type { Pannier } from "./client.js";
import {
  canDropInvalid,
  isRefusal,
  recovered,
  refusals,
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
    if (!(await refusals.has(model, options.prompt))) {
      try {
        return await send(options);
      } catch (error) {
        if (!isRefusal(String(error))) throw error;
      }
      await refusals.add(model, options.prompt);
      pannier.report(recovered);
    }
    if (canDropInvalid(thinking.type) && options.reasoning !== "none") {
      try {
        return await send(droppingInvalid(options, thinking));
      } catch (error) {
        // Some providers of Claude, such as Bedrock's Converse, ignore Anthropic's options.
        if (!isRefusal(String(error))) throw error;
      }
    }
    return send({ ...options, prompt: withoutThinking(options.prompt) });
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
