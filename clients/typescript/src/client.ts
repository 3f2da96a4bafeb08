import { Connection, jsonBody, type Call } from "./connection.js";
import { tokenSource, withDefaults } from "./credentials.js";
import { edit, warnUnlessRoutine } from "./edit.js";
import { namespace, tenant, tenantIn } from "./ids.js";
import { itemId, itemPath, reference, type Ref } from "./items.js";
import { keep } from "./keep.js";
import type {
  CallOptions,
  ClientOptions,
  LinkOptions,
  OffloadOptions,
  SessionOptions,
  StowOptions,
  ToolsOptions,
  UploadOptions,
} from "./options.js";
import type { Profile } from "./profile.js";
import type {
  Attachment,
  Change,
  Erased,
  Link,
  Offloaded,
  Tool,
  ToolResult,
  Usage,
} from "./replies.js";
import { sendChunks } from "./upload.js";

/**
 * A client that acts as one session of one tenant. It is cheap to make.
 *
 * Where a method takes an item, that is an attachment's id, an attachment://
 * reference or a spill:// locator.
 */
export class Pannier {
  readonly #session: string;
  readonly #options: ClientOptions;
  readonly #service: Connection;
  /** @internal The client's `onChange`, through which the adapters report too. */
  readonly report: (change: Change) => void;

  constructor(session: string, options: ClientOptions = {}) {
    const settled = withDefaults(options);
    this.#session = session;
    this.#options = settled;
    this.report = options.onChange ?? warnUnlessRoutine;
    this.#service = new Connection(
      settled.url,
      tokenSource(session, settled),
      settled,
    );
  }

  /** Returns a client for another session. It keeps this one's settings and tenant, but not its ancestors. */
  forSession(session: string, options: SessionOptions = {}): Pannier {
    if (typeof this.#options.token === "string" && !options.token) {
      throw new TypeError(
        "A token is for one session, so pass the other session's token.",
      );
    }
    return new Pannier(session, {
      ...this.#options,
      ...("tenant" in options && { tenant: tenantIn(options) }),
      traceparent: options.traceparent ?? this.#options.traceparent,
      ancestors: options.ancestors,
      token: options.token ?? this.#options.token,
    });
  }

  /**
   * Replaces inline media and long tool results with references. Call it on what
   * goes into the log: a message, a list of them or a request, in any SDK's format.
   *
   * JSON text or bytes come back in the same form, with all else unchanged. Any
   * other value passes through JSON, in which the bytes inside it are base64.
   */
  stow(document: string, options?: StowOptions): Promise<string>;
  stow(document: Uint8Array, options?: StowOptions): Promise<Uint8Array>;
  stow<T extends object>(document: T, options?: StowOptions): Promise<T>;
  stow(
    document: string | object,
    { keepText, ...call }: StowOptions = {},
  ): Promise<unknown> {
    return edit(this.#service, document, this.report, {
      path: "/v1/stow",
      right: "write",
      query: { keepText },
      ...call,
    });
  }

  /**
   * Puts a stowed document's media back, and renews what it refers to. With a
   * profile, the media is fitted to that model. It takes the same forms as `stow`.
   */
  restore(
    document: string,
    profile?: Profile,
    options?: CallOptions,
  ): Promise<string>;
  restore(
    document: Uint8Array,
    profile?: Profile,
    options?: CallOptions,
  ): Promise<Uint8Array>;
  restore<T extends object>(
    document: T,
    profile?: Profile,
    options?: CallOptions,
  ): Promise<T>;
  restore(
    document: string | object,
    profile?: Profile,
    call: CallOptions = {},
  ): Promise<unknown> {
    const query = {
      profile: typeof profile === "object" ? JSON.stringify(profile) : profile,
    };
    return edit(this.#service, document, this.report, {
      path: "/v1/restore",
      right: "read",
      query,
      ...call,
    });
  }

  /**
   * Saves a tool's output if it is long. Give the model the reply's `preview`.
   * A stream, web or Node's, is sent as it is read, and so is not retried.
   */
  offload(
    output: string | Uint8Array | Blob | AsyncIterable<Uint8Array | string>,
    { always, charset, ...call }: OffloadOptions = {},
  ): Promise<Offloaded> {
    const query = { threshold: !always, charset };
    const send = (body: NonNullable<Call["body"]>): Promise<Offloaded> =>
      this.#service.json({
        method: "POST",
        path: "/v1/spills",
        right: "write",
        query,
        body,
        ...call,
      });
    return typeof output === "object" && Symbol.asyncIterator in output
      ? sendChunks(output, send)
      : send(output);
  }

  /** Validates and stores files, all or none. A File gives its name, and a Blob's type must be true. */
  async attach(
    files: readonly (Blob | Uint8Array)[],
    { charset, ...call }: UploadOptions = {},
  ): Promise<Attachment[]> {
    const body = new FormData();
    for (const file of files)
      body.append("file", file instanceof Blob ? file : new Blob([file]));
    const stored = await this.#service.json<{ name: string; ref: Ref }[]>({
      method: "POST",
      path: "/v1/attachments",
      right: "write",
      query: { charset },
      body,
      ...call,
    });
    return stored.map(({ name, ref }) => ({
      ...ref,
      name,
      reference: reference(ref),
    }));
  }

  /** Returns all of an item's bytes, verified. */
  async read(item: string, call: CallOptions = {}): Promise<Uint8Array> {
    return this.#service.bytes({
      method: "GET",
      path: itemPath(item),
      right: "read",
      ...call,
    });
  }

  /** Signs a short-lived link to an attachment, which a browser can open without a token. */
  async link(
    item: string,
    { maxSide, ttlSeconds, ...call }: LinkOptions = {},
  ): Promise<Link> {
    const body = jsonBody({ id: itemId(item), maxSide, ttlSeconds });
    const { path, expires } = await this.#service.json<{
      path: string;
      expires: string;
    }>({ method: "POST", path: "/v1/links", right: "read", ...body, ...call });
    return { url: this.#service.url + path, path, expires: new Date(expires) };
  }

  /** Renews items so that they do not expire. It renews all that it can, and its error lists the rest. */
  keep(items: Iterable<string>, options: CallOptions = {}): Promise<void> {
    return keep(this.#service, items, options);
  }

  /** Erases one of the session's spills, or an attachment for all the tenant's sessions. */
  async erase(item: string, call: CallOptions = {}): Promise<Erased> {
    return this.#service.json({
      method: "DELETE",
      path: itemPath(item),
      right: "erase",
      ...call,
    });
  }

  /** Erases all the session's spills. Attachments belong to the tenant, and stay. */
  async eraseSession(call: CallOptions = {}): Promise<Erased> {
    const path = `/v1/spills/${await namespace(this.#session)}`;
    return this.#service.json({
      method: "DELETE",
      path,
      right: "erase",
      ...call,
    });
  }

  /** Erases all that the tenant has, in every session. */
  async eraseTenant(call: CallOptions = {}): Promise<Erased> {
    const path = `/v1/tenants/${await tenant(tenantIn(this.#options))}`;
    return this.#service.json({
      method: "DELETE",
      path,
      right: "erase-tenant",
      ...call,
    });
  }

  /** Counts the tenant's objects and stored bytes. */
  usage(call: CallOptions = {}): Promise<Usage> {
    return this.#service.json({
      method: "GET",
      path: "/v1/usage",
      right: "read",
      ...call,
    });
  }

  /** Lists the tools with which a model reads what was stowed. They are the same for every session. */
  tools({ strict, ...call }: ToolsOptions = {}): Promise<Tool[]> {
    return this.#service.json({
      method: "GET",
      path: "/v1/tools",
      right: "read",
      query: { strict },
      ...call,
    });
  }

  /** Runs a model's call, whose input is an object or JSON text. A bad call gives a result for the model, not an error. */
  callTool(
    name: string,
    input: unknown,
    call: CallOptions = {},
  ): Promise<ToolResult> {
    const path = `/v1/tools/${encodeURIComponent(name)}`;
    return this.#service.json({
      method: "POST",
      path,
      right: "read",
      ...jsonBody(input),
      ...call,
    });
  }
}
