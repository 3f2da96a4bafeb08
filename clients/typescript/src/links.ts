import { jsonBody, type Connection } from "./connection.js";
import { itemId } from "./items.js";
import type { LinkOptions } from "./options.js";
import type { Link } from "./replies.js";

/** Signs links to attachments with one request. */
export async function signLinks(
  service: Connection,
  items: Iterable<string>,
  { maxSide, ttlSeconds, original, name, ...call }: LinkOptions,
): Promise<Link[]> {
  const wanted = Array.from(items, (item) => ({
    id: itemId(item),
    maxSide,
    ttlSeconds,
    original,
    name,
  }));
  const signed = await service.json<
    { url?: string; path: string; expires: string }[]
  >({
    ...call,
    method: "POST",
    path: "/v1/links",
    rights: ["read"],
    ...jsonBody(wanted),
  });
  return signed.map(({ url, path, expires }) => ({
    url: url ?? service.url + path,
    path,
    expires: new Date(expires),
  }));
}
