/**
 * The adapter for version 7 of Vercel's AI SDK.
 *
 * The SDK takes a reference for a URL to download or for base64 to decode, before
 * any fetch or middleware sees it. So messages are restored in `prepareStep`,
 * which also works for providers that sign their requests.
 *
 * @module
 */

import {
  jsonSchema,
  tool,
  wrapLanguageModel,
  type LanguageModel,
  type ModelMessage,
  type Tool,
  type ToolResultPart,
} from "ai";
import { recovering } from "./ai-sdk-recovery.js";
import type { Pannier } from "./client.js";
import type { StowOptions, ToolsOptions } from "./options.js";
import type { Profile } from "./profile.js";
import type { ToolResult } from "./replies.js";

/** What `restoringStep` takes from a step, and gives back. */
export interface Step {
  messages: ModelMessage[];
  model?: LanguageModel;
}

/**
 * Returns a `prepareStep` for generateText, streamText or an agent. Before each
 * step it stows what is new, so that a tool's long output reaches the model as a
 * notice. It then restores all the media, fitted to the profile. Give it the options
 * with which you stow the log, so that the next run sends the same messages.
 *
 * If Anthropic refuses thinking that follows a change, the model that it returns
 * calls again without that thinking, and reports a change with the action "recovered".
 */
export function restoringStep(
  pannier: Pannier,
  profile: Profile,
  options: StowOptions = {},
): (step: Step) => Promise<Step> {
  const { signal, traceparent } = options;
  const stowedForms = new StowedForms();
  return async ({ messages, model }) => {
    const known = messages.map((message) => stowedForms.get(message));
    const stowed = messages.map((message, i) => known[i] ?? message);
    if (known.includes(undefined)) {
      // The calls go along with their results, since only a call says whether a program
      // reads its result. Stowing them again changes nothing.
      const before = messages.slice(0, known.indexOf(undefined) + 1);
      const start = Math.max(
        before.findLastIndex(({ role }) => role === "assistant"),
        0,
      );
      stowed.push(...(await pannier.stow(stowed.splice(start), options)));
    }
    const restored = await pannier.restore(stowed, profile, {
      signal,
      traceparent,
    });
    for (const { content } of restored) {
      if (Array.isArray(content)) content.forEach(reviveUrls);
    }
    stowedForms.set(restored, stowed);
    if (typeof model !== "object") return { messages: restored };
    // The model is not enumerable, so that a host which spreads this result into one of
    // its own does not replace the model that it chose.
    return Object.defineProperty({ messages: restored }, "model", {
      value: wrapLanguageModel({ model, middleware: recovering(pannier) }),
    });
  };
}

/**
 * Remembers the stowed form of each restored message. The SDK hands one step's restored
 * messages to the next, which goes back to their stowed form. So nothing is uploaded
 * twice, and each step is fitted from the originals.
 *
 * The key is a message's content and not the message, which hosts copy to move a cache marker.
 */
class StowedForms {
  readonly #forms = new WeakMap<
    object,
    { leaves: unknown[]; stowed: unknown }
  >();

  set(restored: ModelMessage[], stowed: ModelMessage[]): void {
    restored.forEach(({ content }, i) => {
      if (typeof content === "string") return;
      this.#forms.set(content, {
        leaves: leavesOf(content),
        stowed: stowed[i]?.content,
      });
    });
  }

  /** Returns undefined for a message that is new, or whose content was edited in place. */
  get(message: ModelMessage): ModelMessage | undefined {
    // Content that is a string is a person's or the model's words, which are never stowed.
    if (typeof message.content === "string") return message;
    const form = this.#forms.get(message.content);
    if (!form) return undefined;
    const leaves = leavesOf(message.content);
    return form.leaves.length === leaves.length &&
      form.leaves.every((leaf, i) => leaf === leaves[i])
      ? ({ ...message, content: form.stowed } as ModelMessage)
      : undefined;
  }
}

/** Lists all the keys and values in a value. Two lists compare quickly, since they share their strings. */
function leavesOf(value: unknown, leaves: unknown[] = []): unknown[] {
  leaves.push(value);
  if (
    typeof value === "object" &&
    value !== null &&
    !ArrayBuffer.isView(value)
  ) {
    for (const [key, field] of Object.entries(value)) {
      leaves.push(key);
      leavesOf(field, leaves);
    }
  }
  return leaves;
}

type Part =
  | Exclude<ModelMessage["content"], string>[number]
  | Extract<ToolResultPart["output"], { type: "content" }>["value"][number];

/** JSON turns a file's URL object into a string, which the SDK does not accept there. */
function reviveUrls(part: Part): void {
  if (part.type === "tool-result" && part.output.type === "content") {
    part.output.value.forEach(reviveUrls);
  } else if (part.type === "file" || part.type === "reasoning-file") {
    const { data } = part;
    if (typeof data === "object" && "type" in data && data.type === "url") {
      data.url = new URL(data.url);
    }
  }
}

/** Returns the tools with which the model reads what was stowed, to spread into `tools`. */
export async function pannierTools(
  pannier: Pannier,
  options: ToolsOptions = {},
): Promise<Record<string, Tool<unknown, ToolResult>>> {
  const tools: Record<string, Tool<unknown, ToolResult>> = {};
  const listed = await pannier.tools(options);
  for (const { name, description, inputSchema } of listed) {
    tools[name] = tool({
      description,
      inputSchema: jsonSchema(inputSchema),
      strict: options.strict ?? false,
      execute: (input, { abortSignal }) =>
        pannier.callTool(name, input, { signal: abortSignal }),
      toModelOutput: ({ output }) => modelOutput(output),
    });
  }
  return tools;
}

function modelOutput({
  content,
  isError,
}: ToolResult): ToolResultPart["output"] {
  if (content.every((block) => block.type === "text")) {
    const value = content.map((block) => block.text).join("\n");
    return { type: isError ? "error-text" : "text", value };
  }
  return {
    type: "content",
    value: content.map((block) =>
      block.type === "text"
        ? block
        : {
            type: "file",
            mediaType: block.mimeType,
            data: { type: "data", data: block.data },
          },
    ),
  };
}
