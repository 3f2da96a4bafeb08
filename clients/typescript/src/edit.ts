import {
  jsonBody,
  parseReply,
  type Call,
  type Connection,
} from "./connection.js";
import { fromUtf8 } from "./encoding.js";
import type { Change } from "./replies.js";

/** Sends a document to be stowed or restored, and returns the result in the same form. */
export async function edit(
  service: Connection,
  document: string | object,
  onChange: (change: Change) => void,
  call: Omit<Call, "method">,
): Promise<unknown> {
  const query = { ...call.query, report: true };
  const reply = await service.bytes({
    ...call,
    method: "POST",
    query,
    ...jsonBody(document),
  });
  // The reply's first line is the report, and the rest is the document.
  const start = reply.indexOf("\n".charCodeAt(0)) + 1;
  for (const change of parseReply(reply.subarray(0, start)) as Change[])
    onChange(change);
  const edited = reply.subarray(start);
  if (document instanceof Uint8Array) return edited;
  return typeof document === "string" ? fromUtf8(edited) : parseReply(edited);
}

const usual: Change["action"][] = [
  "stowed",
  "spilled",
  "converted",
  "repaired",
  "cut",
  "omitted",
  "counted",
];

export function warnUnlessRoutine({
  action,
  reasons,
  path,
  detail,
}: Change): void {
  if (usual.includes(action) || reasons?.includes("request_full")) return;
  console.warn(`pannier: ${path}: ${action}: ${detail}`);
}
