import { parseReply } from "./connection.js";
import type { Change } from "./replies.js";

/** Splits the reply to a stow or a restore. Its first line is the report, and the rest is the document. */
export function splitReport(reply: Uint8Array): [Change[], Uint8Array] {
  const start = reply.indexOf("\n".charCodeAt(0)) + 1;
  const changes = parseReply(reply.subarray(0, start)) as Change[];
  return [changes, reply.subarray(start)];
}

const routine: Change["action"][] = [
  "stowed",
  "spilled",
  "converted",
  "repaired",
  "cut",
  "omitted",
  "counted",
];

/** Is the default `onChange`. A note that only makes room is routine, and a conversion that lost characters is not. */
export function warnUnlessRoutine(change: Change): void {
  const { action, reasons, path, detail } = change;
  if (reasons?.includes("request_full")) return;
  if (routine.includes(action) && !reasons?.includes("text_lost")) return;
  console.warn(`pannier: ${path}: ${action}: ${detail}`);
}
