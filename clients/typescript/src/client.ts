import { Connection, jsonBody, type Call } from "./connection.js";
import { tokenSource, withDefaults } from "./credentials.js";
import { edit, warnUnlessRoutine } from "./edit.js";
import { namespace, tenant, tenantIn } from "./ids.js";
import { itemPath, reference, type Ref } from "./items.js";
import { keep } from "./keep.js";
import { signLinks } from "./links.js";
import type {
  AdoptOptions,
  AttachOptions,
  CallOptions,
  ClientOptions,
  LinkOptions,
  OffloadOptions,
  RestoreOptions,
  SessionOptions,
  StowOptions,
  ToolsOptions,
} from "./options.js";
import type { Profile } from "./profile.js";
import type {
  Adopted,
  Attachment,
  Change,
  Erased,
  Link,
  Listed,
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
   * If the store is down, what it could not take stays inline, and is reported.
   *
   * JSON text or bytes come back in the same form, with all else unchanged. Any
   * other value passes through JSON, in which the bytes inside it are base64.
   */
  stow(document: string, options?: StowOptions): Promise<string>;
  stow(document: Uint8Array, options?: StowOptions): Promise<Uint8Array>;
  stow<T extends object>(document: T, options?: StowOptions): Promise<T>;
  stow(
    document: string | object,
    { keepText, keepTools, keepCalls, threshold, ...call }: StowOptions = {},
  ): Promise<unknown> {
    return edit(this.#service, document, this.report, {
      ...call,
      path: "/v1/stow",
      rights: ["write"],
      query: { keepText, keepTools, keepCalls, threshold },
    });
  }

  /**
   * Puts a stowed document's media back, and renews what it refers to. With a
   * profile, the media is fitted to that model. It takes the same forms as `stow`.
   */
  restore(
    document: string,
    profile?: Profile,
    options?: RestoreOptions,
  ): Promise<string>;
  restore(
    document: Uint8Array,
    profile?: Profile,
    options?: RestoreOptions,
  ): Promise<Uint8Array>;
  restore<T extends object>(
    document: T,
    profile?: Profile,
    options?: RestoreOptions,
  ): Promise<T>;
  restore(
    document: string | object,
    profile?: Profile,
    { allowMissing, ...call }: RestoreOptions = {},
  ): Promise<unknown> {
    const query = {
      profile: typeof profile === "object" ? JSON.stringify(profile) : profile,
      allowMissing,
    };
    return edit(this.#service, document, this.report, {
      ...call,
      path: "/v1/restore",
      // A profile that limits tokens has the results that it cuts saved.
      rights: limitsTokens(profile) ? ["read", "write"] : ["read"],
      query,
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
        ...call,
        method: "POST",
        path: "/v1/spills",
        rights: ["write"],
        query,
        body,
      });
    return typeof output === "object" && Symbol.asyncIterator in output
      ? sendChunks(output, send)
      : send(output);
  }

  /** Validates and stores files, all or none. A File gives its name, and a Blob's type must be true. */
  async attach(
    files: readonly (Blob | Uint8Array)[],
    { charset, shared, ...call }: AttachOptions = {},
  ): Promise<Attachment[]> {
    const body = new FormData();
    for (const file of files)
      body.append("file", file instanceof Blob ? file : new Blob([file]));
    const stored = await this.#service.json<{ name: string; ref: Ref }[]>({
      ...call,
      method: "POST",
      path: "/v1/attachments",
      rights: ["write"],
      query: { charset, shared },
      body,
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
      ...call,
      method: "GET",
      path: itemPath(item),
      rights: ["read"],
    });
  }

  /** Signs a short-lived link to an attachment, which a browser can open without a token. */
  async link(item: string, options: LinkOptions = {}): Promise<Link> {
    const [link] = (await this.links([item], options)) as [Link];
    return link;
  }

  /** Signs links to as many as 1,000 attachments with one request, and keeps their order. */
  links(items: Iterable<string>, options: LinkOptions = {}): Promise<Link[]> {
    return signLinks(this.#service, items, options);
  }

  /** Renews items so that they do not expire. It renews all that it can, and its error lists the rest. */
  keep(items: Iterable<string>, options: CallOptions = {}): Promise<void> {
    return keep(this.#service, items, options);
  }

  /**
   * Gives the session its own copy of all that a document or any text names. The
   * error lists any item that failed, and all the others were adopted.
   */
  adopt(document: string | object, call: AdoptOptions = {}): Promise<Adopted> {
    return this.#service.json({
      ...call,
      method: "POST",
      path: "/v1/adopt",
      rights: ["read", "write"],
      ...jsonBody(document),
    });
  }

  /** Lists the session's own attachments, newest first. */
  async attachments(call: CallOptions = {}): Promise<Listed[]> {
    const listed = await this.#service.json<
      { id: string; bytes: number; saved: string }[]
    >({
      ...call,
      method: "GET",
      path: "/v1/attachments",
      rights: ["read"],
    });
    return listed.map(({ id, bytes, saved }) => ({
      item: id,
      bytes,
      saved: new Date(saved),
    }));
  }

  /** Lists the spills of the session and its ancestors, newest first. */
  async spills(call: CallOptions = {}): Promise<Listed[]> {
    const listed = await this.#service.json<
      { locator: string; storedBytes: number; saved: string }[]
    >({
      ...call,
      method: "GET",
      path: "/v1/spills",
      rights: ["read"],
    });
    return listed.map(({ locator, storedBytes, saved }) => ({
      item: locator,
      bytes: storedBytes,
      saved: new Date(saved),
    }));
  }

  /** Streams a ZIP file of the session's content, as ordinary files with an index. If it breaks off, the stream fails. */
  async export(call: CallOptions = {}): Promise<ReadableStream<Uint8Array>> {
    const path = `/v1/sessions/${await namespace(this.#session)}/export`;
    return this.#service.stream({
      ...call,
      method: "GET",
      path,
      rights: ["read"],
    });
  }

  /** Streams a ZIP file of all the tenant's content. */
  async exportTenant(
    call: CallOptions = {},
  ): Promise<ReadableStream<Uint8Array>> {
    const path = `/v1/tenants/${await tenant(tenantIn(this.#options))}/export`;
    return this.#service.stream({
      ...call,
      method: "GET",
      path,
      rights: ["export-tenant"],
    });
  }

  /** Erases one of the session's spills, or an attachment for all the tenant's sessions. */
  async erase(item: string, call: CallOptions = {}): Promise<Erased> {
    return this.#service.json({
      ...call,
      method: "DELETE",
      path: itemPath(item),
      rights: ["erase"],
    });
  }

  /** Erases the session's spills and attachments. What another session holds stays. */
  async eraseSession(call: CallOptions = {}): Promise<Erased> {
    const path = `/v1/sessions/${await namespace(this.#session)}`;
    return this.#service.json({
      ...call,
      method: "DELETE",
      path,
      rights: ["erase"],
    });
  }

  /** Erases all that the tenant has, in every session. */
  async eraseTenant(call: CallOptions = {}): Promise<Erased> {
    const path = `/v1/tenants/${await tenant(tenantIn(this.#options))}`;
    return this.#service.json({
      ...call,
      method: "DELETE",
      path,
      rights: ["erase-tenant"],
    });
  }

  /** Counts the tenant's objects and stored bytes. */
  usage(call: CallOptions = {}): Promise<Usage> {
    return this.#service.json({
      ...call,
      method: "GET",
      path: "/v1/usage",
      rights: ["read"],
    });
  }

  /** Lists the tools with which a model reads what was stowed. They are the same for every session. */
  tools({ strict, ...call }: ToolsOptions = {}): Promise<Tool[]> {
    return this.#service.json({
      ...call,
      method: "GET",
      path: "/v1/tools",
      rights: ["read"],
      query: { strict },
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
      ...call,
      method: "POST",
      path,
      rights: ["read"],
      ...jsonBody(input),
    });
  }
}

function limitsTokens(profile: Profile | undefined): boolean {
  return (
    typeof profile === "object" &&
    ("maxTokens" in profile || "resultTokens" in profile)
  );
}
