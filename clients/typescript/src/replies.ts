import type { ErrorCode } from "./errors.js";

/** One thing that a stow, a restore or an adapter did. */
export interface Change {
  action:
    | "stowed"
    | "spilled"
    | "inline"
    | "converted"
    | "repaired"
    | "noted"
    | "unfixed"
    | "recovered";
  /** The document's position in a stream of them, from 0. */
  document: number;
  /** A JSON Pointer to the block or the output. */
  path: string;
  detail: string;
  id?: string;
  locator?: string;
  reasons?: string[];
  /** The error that kept media inline, or made it a note. */
  code?: ErrorCode;
}

export interface Offloaded {
  /** What to give the model: a notice, or the output itself if it is short. */
  preview: string;
  bytes: number;
  /** Short output is not saved, and has no locator and no count of lines. */
  locator?: string;
  lines?: number;
  /** Short output has U+FFFD in place of bytes that are not UTF-8. */
  lossy?: boolean;
}

export interface Attachment {
  id: string;
  name: string;
  mediaType: string;
  bytes: number;
  width?: number;
  height?: number;
  /** What to put in a message in place of the file's base64. */
  reference: string;
}

export interface Link {
  /** The link at the client's own address for the service. */
  url: string;
  /** What to append to the service's public address, if that is another. */
  path: string;
  expires: Date;
}

export interface Count {
  objects: number;
  bytes: number;
}

export interface Erased extends Count {
  /** Whether a versioned bucket still holds the bytes, as old versions. */
  oldVersions: "none" | "remain" | "unknown";
}

export interface Usage extends Count {
  attachments: Count;
  spills: Count;
}

/** A tool to offer the model. Pass its calls to `callTool`. */
export interface Tool {
  name: string;
  description: string;
  /** A JSON Schema. */
  inputSchema: { type: "object"; [keyword: string]: unknown };
}

export type ToolContent =
  | { type: "text"; text: string }
  | { type: "image"; data: string; mimeType: string };

/** What to give the model, also when its call failed. It is a valid MCP result. */
export interface ToolResult {
  content: ToolContent[];
  isError: boolean;
  code?: ErrorCode;
}
