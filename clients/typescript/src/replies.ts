import type { ErrorCode } from "./errors.js";

/** One thing that a stow, a restore or an adapter did. */
export interface Change {
  action:
    | "stowed"
    | "spilled"
    | "inline"
    | "torn"
    | "converted"
    | "repaired"
    | "unfixed"
    | "noted"
    | "cut"
    | "omitted"
    | "missing"
    | "unreadable"
    | "unsaved"
    | "counted"
    | "over"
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
  name?: string;
  /** The width and height of an image that was scaled, and those that it was scaled to. */
  original?: [number, number];
  sent?: [number, number];
  /** The estimate of the request's tokens, if the action is "counted" or "over". */
  tokens?: number;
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
  /** The link at the service's public address, or else at the client's own address for it. */
  url: string;
  /** The end of `url`, for browsers that reach the service at another address. */
  path: string;
  expires: Date;
}

/** How many items a session adopted. */
export interface Adopted {
  attachments: number;
  spills: number;
  /** The ids and locators that had been erased or had expired. */
  gone: string[];
}

/** An attachment or a spill in a listing. */
export interface Listed {
  /** Its id or its locator. */
  item: string;
  /** Its stored size. A spill is stored compressed. */
  bytes: number;
  /** When it was last written or renewed. */
  saved: Date;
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
  | {
      type: "image";
      data: string;
      mimeType: `image/${"png" | "jpeg" | "gif" | "webp"}`;
    };

/** What to give the model, also when its call failed. It is a valid MCP result. */
export interface ToolResult {
  content: ToolContent[];
  isError: boolean;
  code?: ErrorCode;
}
