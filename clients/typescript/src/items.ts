// An item is an attachment's id, an attachment:// reference or a spill:// locator.
// Items may come from a model, so they are checked before they go into a path.

import { PannierError } from "./errors.js";
import type { Attachment } from "./replies.js";

const attachment =
  /^(?:sha256:|attachment:\/\/sha256\/)([0-9a-f]{64})(?:\?.*)?$/;
const locator = /^spill:\/\/((?:_|[A-Za-z0-9][\w.-]*)\/[0-9a-f]{64})$/;

/** Returns a reference's id, and any other item as it is. */
export function itemId(item: string): string {
  return item.replace(attachment, "sha256:$1");
}

/** Returns the route at which an item is read and erased. */
export function itemPath(item: string): string {
  if (attachment.test(item)) return `/v1/attachments/${itemId(item)}`;
  if (locator.test(item)) return item.replace(locator, "/v1/spills/$1");
  throw new PannierError({
    code: item.startsWith("spill:")
      ? "SPILL_BAD_LOCATOR"
      : "ATTACHMENT_BAD_REF",
    detail: `${JSON.stringify(item.slice(0, 100))} is not an attachment's id, a reference or a locator`,
  });
}

/** The service's description of a stored file. */
export type Ref = Omit<Attachment, "name" | "reference">;

/** Returns the string that stands for an attachment in a stowed history. */
export function reference({
  id,
  mediaType,
  bytes,
  width,
  height,
}: Ref): string {
  const type = encodeURIComponent(mediaType).replaceAll("%2F", "/");
  const size = width && height ? `&width=${width}&height=${height}` : "";
  return `attachment://${id.replace(":", "/")}?type=${type}&bytes=${bytes}${size}`;
}
