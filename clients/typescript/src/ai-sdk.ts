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
  type ModelMessage,
  type Tool,
  type ToolResultPart,
} from "ai";
import type { Pannier } from "./client.js";
import { toJson } from "./encoding.js";
import type { CallOptions, ToolsOptions } from "./options.js";
import type { Profile } from "./profile.js";
import type { ToolResult } from "./replies.js";

/**
 * Returns a `prepareStep` for generateText, streamText or an agent. Before each
 * step it stows what is new, so that a tool's long output reaches the model as a
 * notice. It then restores all the media, fitted to the profile.
 */
export function restoringStep(
  pannier: Pannier,
  profile: Profile,
  { signal }: CallOptions = {},
): (step: {
  messages: ModelMessage[];
}) => Promise<{ messages: ModelMessage[] }> {
  const stowedForms = new StowedForms();
  return async ({ messages }) => {
    const added = messages.filter((message) => !stowedForms.isCurrent(message));
    if (added.length > 0) {
      stowedForms.set(added, await pannier.stow(added, { signal }));
    }
    const stowed = messages.map((message) => stowedForms.get(message));
    const restored = await pannier.restore(stowed, profile, { signal });
    for (const { content } of restored) {
      if (Array.isArray(content)) content.forEach(reviveUrls);
    }
    stowedForms.set(restored, stowed);
    return { messages: restored };
  };
}

/**
 * The SDK hands one step's restored messages to the next. Going back to their
 * stowed form uploads nothing twice, and fits each step from the originals.
 */
class StowedForms {
  readonly #forms = new WeakMap<
    ModelMessage,
    { json: string; stowed: ModelMessage | undefined }
  >();

  set(messages: ModelMessage[], stowed: ModelMessage[]): void {
    messages.forEach((message, i) => {
      this.#forms.set(message, { json: toJson(message), stowed: stowed[i] });
    });
  }

  get(message: ModelMessage): ModelMessage {
    return this.#forms.get(message)?.stowed ?? message;
  }

  /** A host may edit a message in place between steps, as when it moves a cache marker. */
  isCurrent(message: ModelMessage): boolean {
    const json = this.#forms.get(message)?.json;
    return json !== undefined && json === toJson(message);
  }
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
