// Recovery from Anthropic's refusal of thinking that follows a change to the conversation.
//
// Claude's newest models bind each thinking block to all that came before it. Restore
// keeps that unchanged, but a new build may convert an image to other bytes, or a host
// may reword a tool. Each later request is then refused, unless it lets the API drop
// the invalid thinking.

import type { Pannier } from "./client.js";
import { sha256 } from "./encoding.js";

/** A message in any format that has its thinking among its content's blocks. */
export interface Message {
  content?: unknown;
}

/** Reports whether a provider's error is the one that leaving out thinking cures. */
export function isRefusal(error: string): boolean {
  return error.includes("bound to a different conversation");
}

/** Reports whether the API can drop invalid blocks itself under a type of thinking. */
export function canDropInvalid(type: string | undefined): boolean {
  return type === undefined || type === "adaptive" || type === "enabled";
}

/** Returns messages with no thinking, and without any that had nothing else. */
export function withoutThinking<M extends Message>(messages: M[]): M[] {
  return messages.flatMap((message) => {
    if (!Array.isArray(message.content)) return [message];
    const content = message.content.filter((block) => !isThinking(block));
    return content.length > 0 ? [{ ...message, content }] : [];
  });
}

/** Recognises thinking in the formats of Anthropic, Bedrock's Converse and the AI SDK. */
function isThinking(block: unknown): boolean {
  if (typeof block !== "object" || block === null) return false;
  const types: unknown[] = ["thinking", "redacted_thinking", "reasoning"];
  return (
    "reasoningContent" in block ||
    ("type" in block && types.includes(block.type))
  );
}

/** The keys of the conversations that were last refused, oldest first. */
const refused: string[] = [];

/**
 * Sends a request as it is, and returns the reply. It returns undefined if the request
 * must be mended: because `send` says so by returning undefined, or because the same
 * conversation was refused before, in which case nothing is sent.
 */
export async function unlessRefused<Reply>(
  pannier: Pannier,
  conversation: () => [model: string, messages: Message[]],
  send: () => Promise<Reply | undefined>,
): Promise<Reply | undefined> {
  const key = () => conversationKey(...conversation());
  if (refused.length > 0 && refused.includes(await key())) return undefined;
  const reply = await send();
  if (reply !== undefined) return reply;
  const added = await key();
  if (added && refused.push(added) > 1000) refused.shift();
  const detail =
    "the provider refused thinking that follows a change to the conversation, so this request and later ones go without that thinking";
  pannier.report({ action: "recovered", document: 0, path: "", detail });
  return undefined;
}

/** Names a conversation by its model and its first thinking block. With no thinking, it returns "". */
async function conversationKey(
  model: string,
  messages: Message[],
): Promise<string> {
  const first = messages.flatMap(({ content }) => content).find(isThinking);
  return first ? sha256(JSON.stringify([model, first])) : "";
}
